#pragma once

#include "kernels/stages/mixing.hpp"

namespace cumix {

/// Writes w H, for the entropy H = -sum_k pi_k log pi_k of the mixing weights, and what the penalty adds to the
/// derivative by each logit: -strength w dH/dlogit_k = strength w (pi_k log pi_k + pi_k H).
struct EntropyStage {
  double strength = 0;
  int components = 0;
  int gates = 0;
  int entropy = 0;
  int derivatives = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V weight) const {
    V total(0);
    for (int k = 0; k < components; ++k) {
      const V pi = work[gates + k];
      const V log_pi = log(pi);
      // The logarithm decides, because a lane type may take that of a subnormal number as that of 0.
      const V term = select(log_pi > V(-INFINITY), pi * log_pi, V(0));
      work[derivatives + k] = term;
      total = total - term;
    }
    for (int k = 0; k < components; ++k) {
      work[derivatives + k] = weighted(weight, V(strength) * (work[derivatives + k] + work[gates + k] * total));
    }
    work[entropy] = weighted(weight, total);
  }
};

}  // namespace cumix
