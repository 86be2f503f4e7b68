#pragma once

#include <span>

#include "host/model/block_metric.hpp"
#include "host/model/objective.hpp"

namespace cumix {

/// The complete-data information at one theta. Solving it for the gradient gives the EM step, with each M-step taken by
/// one round of scoring: exactly so for a normal mean, and to third order for a constant scale or rate.
class EmMetric {
 public:
  EmMetric(const Problem& problem, const Vector& theta, const Evaluation& scoring);

  void solve(std::span<double> gradient) const;

 private:
  EmMetric(const Problem& problem, const BlockMetric::Fill& fill);

  int components_;
  BlockMetric blocks_;
  Matrix baseline_;  ///< The factor of the gate's baseline logit.
};

/// How far one step may move a predictor that has no units, in root mean square. Steep predictors may double, so that
/// one whose maximum is at infinity gets there in few steps.
double step_limit(const Problem& problem, int predictor, std::span<const double> coefficients);

}  // namespace cumix
