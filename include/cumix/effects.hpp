#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace cumix {

/// What one smooth or random effect adds to its predictor, on the link scale. With `by` a number, it is per unit of
/// that.
struct PartialEffect {
  int component = 0;  ///< As in a Coefficient, like the next two.
  std::string response;
  std::string parameter;
  std::string term;
  std::vector<std::string> variables;
  std::vector<std::vector<double>> grid;  ///< Of a smooth: the values of each variable.
  std::vector<std::string> levels;        ///< Of a random effect.
  std::vector<double> estimate;           ///< By level, or by point of the grid, with the first variable fastest.
  std::vector<double> std_error;          ///< NaN where there is none.

  [[nodiscard]] std::size_t size() const {
    std::size_t points = grid.empty() ? levels.size() : 1;
    for (const std::vector<double>& values : grid) {
      points *= values.size();
    }
    return points;
  }

  /// The variables' values at one point of the grid.
  [[nodiscard]] std::vector<double> point(std::size_t index) const {
    std::vector<double> place;
    for (const std::vector<double>& values : grid) {
      place.push_back(values[index % values.size()]);
      index /= values.size();
    }
    return place;
  }
};

}  // namespace cumix
