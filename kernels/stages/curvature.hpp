#pragma once

#include "kernels/stages/mixing.hpp"

namespace cumix {

enum class Curvature : std::uint8_t {
  none,
  scoring,   ///< For the M-step: one positive block for each predictor.
  observed,  ///< The observed information: minus the Hessian of the log-likelihood.
  outer,     ///< The sum over rows of w g g', with g the row's gradient.
};

/// A predictor as a PairStage reads it.
struct PairSide {
  int line = 0;  ///< Its score, or for a logit the mixing weight.
  int posterior = 0;
  bool logit = false;
};

/// Writes the weight W that a row has in the block X_a' W X_b of the curvature between two predictors.
///
/// Take the score s of a logit as 1. For predictors of components c and d, Louis's formula then reduces to
///
///     observed = -(tau_c [c = d] - tau_c tau_d) s_a s_b
///                - tau_c H_ab                      if both belong to one factor, whose second derivative is H
///                + pi_c [c = d] - pi_c pi_d        if both are logits.
///
/// With groups, s x is summed over a group's rows before it is multiplied. Those sums then take the place of the
/// columns, and the same weights apply with s = 1.
struct PairStage {
  Curvature kind = Curvature::none;
  PairSide a;
  PairSide b;
  int extra = -1;  ///< The line of the factor's M-step weight or second derivative, if there is one.
  int out = 0;
  int lead = -1;  ///< With groups. Of the observed information a row then has only the term with H.

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V weight) const {
    const V tau_a = work[a.posterior];
    const V tau_b = work[b.posterior];
    const V value_a = work[a.line];
    const V value_b = work[b.line];
    V result;
    if (kind == Curvature::scoring) {
      result = a.logit ? logit_weight(tau_a, V(1), value_a, V(1) - value_a) : weighted(tau_a, V(work[extra]));
    } else if (kind == Curvature::outer) {
      result = (a.logit ? tau_a - value_a : weighted(tau_a, value_a)) *
               (b.logit ? tau_b - value_b : weighted(tau_b, value_b));
    } else if (lead >= 0) {
      result = -weighted(tau_a, V(work[extra]));
    } else {
      const V same(a.posterior == b.posterior ? 1 : 0);
      const V score_b = b.logit ? V(1) : value_b;
      const V other = a.posterior == b.posterior ? -weighted(V(1) - tau_b, score_b) : weighted(tau_b, score_b);
      result = weighted(tau_a, a.logit ? other : value_a * other);
      if (extra >= 0) {
        result = result - weighted(tau_a, V(work[extra]));
      }
      if (a.logit && b.logit) {
        result = result + value_a * (same - value_b);
      }
    }
    work[out] = weighted(once_for_group(work, a.logit ? lead : -1, weight), result);
  }
};

/// Writes the product of two design columns, either of which may be the intercept.
struct ProductStage {
  static constexpr int intercept = -1;
  int left = intercept;
  int right = intercept;
  int out = 0;

  template <class Data, class Work>
  CUMIX_LANE void operator()(Data data, Work work) const {
    using V = LaneOf<Work>;
    work[out] = (left == intercept ? V(1) : V(data[left])) * (right == intercept ? V(1) : V(data[right]));
  }
};

}  // namespace cumix
