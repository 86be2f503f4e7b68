// Fits a mixture density network to each of the inverse problems, with the default options.

#include "inverse_problems.hpp"

#include <iostream>

int main() {
  try {
    const cumix::Model wave = cumix::fit(examples::wave_rows(2000, 1), examples::wave_model());
    std::cout << wave.summary_text() << "\nAt x = 0.5 the three branches are t = 0.21, 0.5 and 0.79:\n";
    const cumix::Predictions found = wave.predict(cumix::Data().add_numbers("x", {0.5}), {"component_mean", "gate"});
    for (std::size_t k = 0; k < 3; ++k) {
      std::cout << "  t = " << found.values[k] << " with weight " << found.values[3 + k] << '\n';
    }

    const cumix::Model arm = cumix::fit(examples::Arm(2000, 1).data(), examples::Arm::model());
    const auto [by_mean, by_component] = examples::Arm(2000, 2).misses(arm);
    std::cout << '\n'
              << arm.summary_text() << "\nThe hand misses new places by " << by_mean << " at the mean angles, and by "
              << by_component << " at those of the likelier component.\n";
  } catch (const cumix::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
