// Fits the examples of mixdistreg twice: with RMSprop as published, and with the default solver. Example 4 has a
// network, for which that is Adam, as published.
//
//     mixdistreg [NUMBER...]

#include "mixdistreg.hpp"

#include <cstdlib>
#include <iostream>

int main(int count, char** words) {
  std::vector<int> numbers;
  for (int word = 1; word < count; ++word) {
    numbers.push_back(static_cast<int>(std::strtol(words[word], nullptr, 10)));
  }
  try {
    for (const int number : numbers.empty() ? std::vector{1, 2, 3, 4, 5} : numbers) {
      const auto [truth, data, description] = mixdistreg::example(number);
      for (const cumix::Options& options : {mixdistreg::published_training(), cumix::Options()}) {
        if (number == 4 && options.solver != "auto") {
          continue;
        }
        std::cout << "=== Example " << number << " with solver " << options.solver << "\nTruth: " << truth << "\n\n"
                  << cumix::fit(data, description, options).summary_text() << '\n';
      }
    }
  } catch (const cumix::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
