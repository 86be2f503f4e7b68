// Classifies two crossing lines with a mixture of regressions, and with a cluster-weighted model.

#include "crossing_lines.hpp"

#include <iostream>

int main() {
  try {
    for (const char* density : {"", "x"}) {
      const cumix::Model model =
          cumix::fit(examples::CrossingLines(2000, 1).data(), {.responses = {{"y ~ x"}}, .covariate_density = density});
      std::cout << model.summary_text()
                << "Share of new rows in their own cluster: " << examples::CrossingLines(2000, 2).accuracy(model)
                << "\n\n";
    }
  } catch (const cumix::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
