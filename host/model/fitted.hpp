#pragma once

#include <algorithm>

#include "cumix/description.hpp"
#include "cumix/effects.hpp"
#include "cumix/summary.hpp"
#include "host/model/linalg.hpp"
#include "host/model/structure.hpp"

namespace cumix {

/// All that a model file holds.
struct Fitted {
  Description description;
  Structure structure;
  Vector coefficients;  ///< In the order of the structure's Layout, on the user's scale.
  Summary summary;
  /// Of the covered coefficients: the lower triangle, row by row, with NaN where there is none. It may be empty.
  Vector covariance;
  std::vector<int> covered;  ///< Ascending: the summary's coefficients that are not levels of an indexed factor.
  std::vector<PartialEffect> effects;

  /// Of two of the summary's coefficients.
  [[nodiscard]] double covariance_of(int i, int j) const {
    if (!covariance.empty() && covered.size() == summary.coefficients.size()) {
      return covariance[triangle_index(i, j)];
    }
    if (covariance.empty() || !std::ranges::binary_search(covered, i) || !std::ranges::binary_search(covered, j)) {
      const std::optional<double>& error = summary.coefficients[i].std_error;
      return i == j && error ? *error * *error : NAN;
    }
    const auto place = [&](int index) {
      return static_cast<int>(std::ranges::lower_bound(covered, index) - covered.begin());
    };
    return covariance[triangle_index(place(i), place(j))];
  }
};

}  // namespace cumix
