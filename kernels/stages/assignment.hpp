#pragma once

#include <cstdint>

#include "kernels/stages/mixing.hpp"

// Other rules than the posterior for sharing a row among the components.

namespace cumix {

enum class Assignment : std::uint8_t {
  posterior,
  best,   ///< CEM. The log-likelihood is that of the classification.
  drawn,  ///< SEM. The log-likelihood stays the mixture's; the other sums are those of the drawn labels.
  given,  ///< Likewise, with the shares that the Layout's `given` slots hold.
};

/// Comes before mixing, and rules out the other components where a row's is known.
struct KnownStage {
  int components = 0;
  int joint = 0;
  int label = 0;  ///< From 1, or 0 if it is not known.

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    const V known = work[label];
    for (int k = 0; k < components; ++k) {
      work[joint + k] = select(known * (known - V(k + 1)) == V(0), V(work[joint + k]), V(-INFINITY));
    }
  }
};

/// Comes before mixing. A point mass is infinitely higher than any density, so it rules those out in its rows.
struct ExclusiveStage {
  int densities = 0;  ///< The components before the masses.
  int components = 0;
  int joint = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    V highest = work[joint + densities];
    for (int k = densities + 1; k < components; ++k) {
      highest = max(highest, V(work[joint + k]));
    }
    for (int k = 0; k < densities; ++k) {
      work[joint + k] = select(highest > V(-INFINITY), V(-INFINITY), V(work[joint + k]));
    }
  }
};

/// Writes the index of a component drawn with the given probabilities.
struct DrawStage {
  int components = 0;
  int shares = 0;
  int uniform = 0;
  int cluster = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    V left = work[uniform];
    V index(0);
    for (int k = 1; k < components; ++k) {
      left = left - work[shares + k - 1];
      index = select(select(work[shares + k] > V(0), left, V(0)) > V(0), V(k), index);
    }
    work[cluster] = index;
  }
};

/// Gives each row wholly to its cluster.
struct HardenStage {
  int components = 0;
  int posteriors = 0;
  int cluster = 0;
  int log_density = -1;  ///< If there is one, it becomes the joint density of the row and its cluster.

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    V own(1);
    for (int k = 0; k < components; ++k) {
      const auto chosen = work[cluster] == V(k);
      own = select(chosen, V(work[posteriors + k]), own);
      work[posteriors + k] = select(chosen, V(1), V(0));
    }
    if (log_density >= 0) {
      work[log_density] = work[log_density] + log(own);
    }
  }
};

/// Replaces the posteriors by given shares, in rows where those are not all zero.
struct GivenStage {
  int components = 0;
  int posteriors = 0;
  int given = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    V total(0);
    for (int k = 0; k < components; ++k) {
      total = total + work[given + k];
    }
    for (int k = 0; k < components; ++k) {
      work[posteriors + k] = select(total > V(0), work[given + k] / total, V(work[posteriors + k]));
    }
  }
};

}  // namespace cumix
