#pragma once

#include <functional>
#include <span>
#include <vector>

#include "host/model/problem.hpp"

namespace cumix {

/// A positive definite matrix over the free parameters that couples coefficients only within a predictor, held as its
/// Cholesky factor L.
class BlockMetric {
 public:
  /// Fills a zeroed symmetric block over one predictor's engine coefficients.
  using Fill = std::function<void(int predictor, Matrix& block)>;

  BlockMetric(const Problem& problem, const Fill& fill);

  /// The metric in which a step's length is the root mean square change of the predictors, each times the square root
  /// of its weight.
  static BlockMetric of_predictors(const Problem& problem, std::span<const double> weights);

  /// The factor of one cluster's block, from one predictor's.
  static Matrix factor(const Problem& problem, const ParameterCluster& cluster, const Fill& fill);

  void solve(std::span<double> x) const;     ///< x <- (L L')^-1 x
  void whiten(std::span<double> x) const;    ///< x <- L^-1 x, for a gradient.
  void unwhiten(std::span<double> x) const;  ///< x <- L'^-1 x, for a step.
  void whiten(Matrix& information) const;    ///< information <- L^-1 information L'^-1

 private:
  template <class Solve>
  void each_cluster(std::span<double> x, Solve solve_cluster) const;

  const ParameterMap* map_;
  std::vector<Matrix> factors_;
};

}  // namespace cumix
