#pragma once

#include <optional>
#include <span>

#include "host/model/block_metric.hpp"

namespace cumix {

/// A factored information matrix, which may be singular or indefinite.
///
/// It is whitened first, so that an eigenvalue is the information about a change of 1 in the root mean square of the
/// predictors, with those that have units measured in their component's scale. Thresholds then mean the same for every
/// design and response.
class Information {
 public:
  /// Information under this, for rows of weight 1, is a standard error of over 100 on the link scale. The likelihood
  /// may be flat, or have its maximum at infinity; or else a few rows have great leverage.
  static constexpr double flat = 1e-4;

  /// `precisions` has an entry for each predictor: 1 / scale^2 if it has units, else 1. Eigenvalues under `floor` times
  /// the mean weight, or under the rounding error, are not told apart from zero. `penalty` is added to the matrix,
  /// unless it is empty.
  Information(const Problem& problem, Matrix matrix, Matrix penalty, std::span<const double> precisions,
              double mean_weight, double floor);

  /// Whether every eigenvalue is above the floor.
  [[nodiscard]] bool definite() const { return eigenvalues_.empty(); }

  /// The Newton step for a gradient. Each eigenvalue counts by its size, so the step climbs even at a saddle.
  void solve(std::span<double> gradient) const;

  /// A direction in which the likelihood clearly curves upward, long enough for that alone to gain about 1.
  [[nodiscard]] std::optional<Vector> upward_direction() const;

  /// Has each direction under the floor, but above the rounding error, judged by a step of one standard error along it.
  /// Those that `determined` accepts then count as if they were above the floor.
  void review(const std::function<bool(const Vector& step)>& determined);

  /// The matrix in the coordinates of covariance_root, where the information is the identity.
  [[nodiscard]] Matrix in_root_coordinates(Matrix matrix) const;

  /// For a function with this gradient: a vector whose products with those of others are their covariances. None if the
  /// function changes along a direction under the floor.
  [[nodiscard]] std::optional<Vector> covariance_root(Vector gradient) const;

 private:
  /// Returns the squared length of what lies in directions that do not count, as a share of the whole.
  double to_root_coordinates(std::span<double> gradient) const;

  BlockMetric whitening_;
  Matrix factor_;  ///< Cholesky's if definite; else the eigenvectors.
  Vector eigenvalues_;
  std::vector<bool> counts_;  ///< By eigenvalue.
  double rounding_;
  double floor_;
  double unit_;
};

}  // namespace cumix
