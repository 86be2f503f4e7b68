#pragma once

#include "cumix/description.hpp"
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
  /// Of the summary's coefficients: the lower triangle, row by row, with NaN where there is none. It may be empty.
  Vector covariance;

  [[nodiscard]] double covariance_of(int i, int j) const {
    return covariance.empty() ? NAN : covariance[triangle_index(i, j)];
  }
};

}  // namespace cumix
