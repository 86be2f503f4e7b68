#pragma once

#include <span>
#include <vector>

#include "host/model/block_metric.hpp"
#include "host/model/likelihood.hpp"
#include "host/model/penaliser.hpp"
#include "host/solvers/health.hpp"

namespace cumix {

/// The complete-data information of a scoring pass, over the `free` parameters, or all if that is empty. Each
/// predictor's part is multiplied by its entry in `factors`, and its gram times its entry in `damping` is added.
BlockMatrix scoring_matrix(const Problem& problem, const Evaluation& scoring, const std::vector<bool>& free,
                           std::span<const double> factors, std::span<const double> damping);

/// The complete-data information at one theta, with the quadratic penalties. Solving it for the gradient gives the EM
/// step, with each M-step taken by one round of scoring: exactly so for a normal mean, and to third order for a
/// constant scale or rate.
class EmMetric {
 public:
  /// `free` is as for scoring_matrix.
  EmMetric(const Problem& problem, const Vector& theta, const Evaluation& scoring, const Penaliser& penaliser,
           const std::vector<bool>& free);

  void solve(std::span<double> gradient) const;

 private:
  EmMetric(const Problem& problem, const Evaluation& scoring, const Penaliser& penaliser, const std::vector<bool>& free,
           const Vector& damping);

  int components_;
  std::vector<bool> free_;
  BlockMetric blocks_;
  Matrix baseline_;  ///< The factor of the gate's baseline logit.
};

/// How far one step may move a predictor that has no units, in root mean square. Steep predictors may double, so that
/// one whose maximum is at infinity gets there in few steps.
double step_limit(const Problem& problem, int predictor, std::span<const double> coefficients);

}  // namespace cumix
