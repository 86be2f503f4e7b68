#pragma once

#include "kernels/distribution/mixture.hpp"

namespace cumix::distribution {

CUMIX_LANE double log_add(double a, double b) {
  const double larger = max(a, b);
  return std::isinf(larger) ? larger : larger + std::log1p(exp(-abs(a - b)));
}

/// A component's distribution function at the row's response, or just before it.
template <class Work>
CUMIX_LANE Tail tail_at_response(const Mixture<Work>& mixture, int k, bool before) {
  if (before && mixture.atom(k) && mixture.top(k) == mixture.y) {
    return {};
  }
  return tail_of(mixture.component(k), before && mixture.discrete ? mixture.y - 1 : mixture.y);
}

/// The normal quantile of share P(Y <= y) + (1 - share) P(Y < y), from the smaller tail. The share is 1 for a density.
template <class Work>
CUMIX_LANE double residual(const Mixture<Work>& mixture, double share) {
  const int points = mixture.discrete || mixture.atoms ? 2 : 1;
  double lower = 0;
  double upper = 0;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    for (int back = 0; back < points; ++back) {
      const Tail tail = tail_at_response(mixture, k, back == 1);
      const double weight = mixture.weight(k) * (back == 0 ? share : 1 - share);
      lower += weight * tail.probability(Side::lower);
      upper += weight * tail.probability(Side::upper);
    }
  }
  const Side side = lower < upper ? Side::lower : Side::upper;
  double log_tail = log(std::fmin(lower, upper));
  if (log_tail < -650) {  // Terms may have underflowed.
    log_tail = -INFINITY;
    for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
      for (int back = 0; back < points; ++back) {
        const double own = tail_at_response(mixture, k, back == 1).log_probability(side);
        log_tail = log_add(log_tail, own + log(mixture.weight(k)) + log(back == 0 ? share : 1 - share));
      }
    }
  }
  return side == Side::lower ? -normal_deviate(log_tail) : normal_deviate(log_tail);
}

}  // namespace cumix::distribution
