#pragma once

#include "kernels/stages/factor.hpp"

namespace cumix {

/// Replaces `count` lines of logarithms by their shares of the total. Returns the largest and the sum of exponentials
/// relative to it, so that callers can take one logarithm for two totals.
template <class Work, class V = LaneOf<Work>>
CUMIX_LANE void normalise(Work work, int first, int count, V& largest, V& total) {
  largest = work[first];
  CUMIX_UNROLL
  for (int k = 1; k < count; ++k) {
    largest = max(largest, V(work[first + k]));
  }
  total = V(0);
  CUMIX_UNROLL
  for (int k = 0; k < count; ++k) {
    const V share = exp(work[first + k] - largest);
    work[first + k] = share;
    total = total + share;
  }
  const V inverse = reciprocal(total);
  CUMIX_UNROLL
  for (int k = 0; k < count; ++k) {
    work[first + k] = work[first + k] * inverse;
  }
}

/// Turns logits into mixing weights, for predictions without a response.
struct GateStage {
  int components = 0;
  int logits = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    V largest;
    V total;
    normalise(work, logits, components, largest, total);
  }
};

/// Turns logits into mixing weights and the components' log densities into posteriors, and writes the row's log
/// density, log sum_k exp(logit_k + joint_k) - log sum_k exp(logit_k).
struct MixStage {
  int components = 0;
  int logits = 0;
  int joint = 0;
  int log_density = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    V gate_largest;
    V gate_total;
    V largest;
    V total;
    CUMIX_UNROLL
    for (int k = 0; k < components; ++k) {
      work[joint + k] = work[joint + k] + work[logits + k];
    }
    normalise(work, logits, components, gate_largest, gate_total);
    normalise(work, joint, components, largest, total);
    work[log_density] = (largest - gate_largest) + log(total * reciprocal(gate_total));
  }
};

/// weight * value, but exactly 0 without weight: a component that cannot explain a row may have an infinite score
/// there, and padding rows hold anything.
template <class V>
CUMIX_LANE V weighted(V weight, V value) {
  return select(weight > V(0), weight * value, V(0));
}

/// The weight of what counts once for each group. Line `lead` is 1 in a group's first row and 0 in the others; without
/// groups there is none.
template <class Work, class V>
CUMIX_LANE V once_for_group(Work work, int lead, V weight) {
  return lead < 0 ? weight : weight * work[lead];
}

/// Turns one component's scores and mixing weight into the derivatives of the weighted log-likelihood by its
/// predictors: w tau score, and w (tau - pi) for its logit.
struct GradientStage {
  int first_predictor = 0;
  int predictors = 0;
  int logit = 0;
  int posterior = 0;
  int lead = -1;
  int penalty = -1;  ///< If there is one, this line is added to the derivative by the logit.

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V weight) const {
    const V tau = work[posterior];
    const V mass = weight * tau;
    CUMIX_UNROLL
    for (int j = 0; j < predictors; ++j) {
      work[first_predictor + j] = weighted(mass, V(work[first_predictor + j]));
    }
    const V by_logit = weighted(once_for_group(work, lead, weight), tau - work[logit]);
    work[logit] = penalty < 0 ? by_logit : by_logit + work[penalty];
  }
};

/// Turns the row's log density into its term of the log-likelihood.
struct LikelihoodStage {
  int log_density = 0;
  int lead = -1;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V weight) const {
    work[log_density] = weighted(once_for_group(work, lead, weight), V(work[log_density]));
  }
};

struct ScaleStage {
  double factor = 1;
  int line = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    work[line] = work[line] * V(factor);
  }
};

/// Writes the index of the most probable component; the first, if several are.
struct ClusterStage {
  int components = 0;
  int posteriors = 0;
  int cluster = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    V best = work[posteriors];
    V index(0);
    for (int k = 1; k < components; ++k) {
      const V tau = work[posteriors + k];
      index = select(tau > best, V(k), index);
      best = max(best, tau);
    }
    work[cluster] = index;
  }
};

/// What is counted for each component.
enum class Tally : std::uint8_t {
  mass,            ///< sum w tau
  rows,            ///< sum tau
  gate,            ///< sum w pi, once for each group
  assigned,        ///< sum w over the rows of its cluster
  classification,  ///< sum w log tau over those rows, once for each group
  plausible,       ///< sum w over the rows with tau > 1e-4
};
inline constexpr int tally_count = 6;

/// Writes one component's terms of the tallies. Follows a ClusterStage, unless `brief` limits it to the first two.
struct TallyStage {
  int component = 0;
  int posterior = 0;
  int gate = 0;
  int cluster = 0;
  int out = 0;
  int lead = -1;
  bool brief = false;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V weight) const {
    const auto line = [&](Tally tally) -> decltype(auto) { return work[out + static_cast<int>(tally)]; };
    const V tau = work[posterior];
    line(Tally::mass) = weighted(weight, tau);
    line(Tally::rows) = select(weight > V(0), tau, V(0));
    if (!brief) {
      const V assigned = select(work[cluster] == V(component), weight, V(0));
      line(Tally::gate) = weighted(once_for_group(work, lead, weight), V(work[gate]));
      line(Tally::assigned) = assigned;
      line(Tally::classification) = weighted(once_for_group(work, lead, assigned), log(tau));
      line(Tally::plausible) = select(tau > V(1e-4), weight, V(0));
    }
  }
};

/// Adds one component to the mean of a response's mixture, or, once that is complete, to its variance.
struct MomentStage {
  int gate = 0;
  int moments = 0;  ///< The component's mean and variance.
  int out = 0;      ///< The mixture's.
  bool variance = false;
  bool first = false;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    V term = work[moments];
    if (variance) {
      const V gap = term - work[out];
      term = work[moments + 1] + gap * gap;
    }
    const int line = variance ? out + 1 : out;
    // Unlike `weighted`, this keeps the NaN of a gate that overflowed.
    const V share = work[gate];
    work[line] = (first ? V(0) : V(work[line])) + select(share == V(0), V(0), share * term);
  }
};

}  // namespace cumix
