#pragma once

#include <algorithm>
#include <cstdint>
#include <cumix/cumix.hpp>
#include <vector>

#include "draws.hpp"

namespace examples {

/// Most rows lie about y = x, over a wide range of x. The rest lie about y = 1.2 - x / 5, close to where it crosses
/// that, so their y says little about them and their x says much.
struct CrossingLines {
  CrossingLines(int rows, std::uint64_t seed) {
    Draws draws(seed);
    for (int row = 0; row < rows; ++row) {
      const bool narrow = draws.uniform() < 0.4;
      x.push_back(narrow ? 1 + 0.3 * draws.normal() : 4 * draws.normal());
      y.push_back((narrow ? 1.2 - 0.2 * x.back() : x.back()) + 0.5 * draws.normal());
      cluster.push_back(narrow ? 2 : 1);
    }
  }

  [[nodiscard]] cumix::Data data() const { return cumix::Data().add_numbers("x", x).add_numbers("y", y); }

  /// The share of the rows that the model puts in their own cluster, however it numbers them.
  [[nodiscard]] double accuracy(const cumix::Model& model) const {
    const std::vector<double> found = model.predict(data(), {"cluster"}).values;
    double right = 0;
    for (std::size_t row = 0; row < found.size(); ++row) {
      right += found[row] == cluster[row] ? 1 / static_cast<double>(found.size()) : 0;
    }
    return std::max(right, 1 - right);
  }

  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> cluster;
};

}  // namespace examples
