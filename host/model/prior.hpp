#pragma once

#include <span>

#include "host/model/linalg.hpp"
#include "host/model/recipe.hpp"

namespace cumix {

/// A structure's Prior, about the moments of its standardised responses. It acts on the intercepts, which are the
/// predictors at the mean of the covariates.
class LogPrior {
 public:
  /// The first two must outlive it.
  LogPrior(const Structure& structure, const ModelLayout& layout, const Scaling& scaling, const ColumnSums& responses);

  /// Returns the log density, without its constant. Adds its gradient by the coefficients, and M-step weights by
  /// predictor.
  double add(std::span<const double> coefficients, std::span<double> gradient, std::span<double> weights) const;

 private:
  class Terms;

  const Structure& structure_;
  const ModelLayout& layout_;
  Vector means_;  ///< By response.
  Matrix covariance_;
};

}  // namespace cumix
