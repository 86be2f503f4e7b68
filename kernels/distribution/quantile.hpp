#pragma once

#include "kernels/distribution/mixture.hpp"

namespace cumix::distribution {

/// F(t) - p. Whole weights are set against p before the small tails are added, which keeps the digits of those both
/// for extreme p and in the gaps between components.
template <class Work>
CUMIX_LANE double excess(const Mixture<Work>& mixture, double p, double t) {
  double whole = p > 0.5 ? 1 - p : -p;
  double tails = 0;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    const Tail tail = tail_of(mixture.component(k), t);
    const Side small = tail.factor == 1 && tail.exponent > -0.7 ? opposite(tail.side) : tail.side;
    const double weight = small == Side::lower ? mixture.weight(k) : -mixture.weight(k);
    tails += weight * tail.probability(small);
    whole -= (small == Side::lower) == (p > 0.5) ? weight : 0;
  }
  return whole + tails;
}

/// Where the quantile would be if the components were normal and did not overlap, and the spread of the one it is in.
template <class Work>
CUMIX_LANE Extent guess_quantile(const Mixture<Work>& mixture, double p) {
  const double inward = p > 0.5 ? -1 : 1;
  const double tail = std::fmin(p, 1 - p);
  Extent own;
  double share = 0.5;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    own = mixture.extent(k);
    double left = tail;
    for (int j = mixture.first(); j < mixture.end() && left > 0; j = mixture.next(j)) {
      const double ahead = j == k ? 0 : inward * (own.centre - mixture.extent(j).centre);
      left -= ahead > 0 || (ahead == 0 && j < k) ? mixture.weight(j) : 0;
    }
    if (left > 0 && left <= mixture.weight(k)) {
      share = std::fmin(left / mixture.weight(k), 0.999);
      break;
    }
  }
  const double z = rough_normal_deviate(log(std::fmin(share, 1 - share)));
  return {own.centre + inward * (share < 0.5 ? -z : z) * own.spread, own.spread};
}

/// By so much, its rounding error, the cdf may fall short of p where it jumps or levels off.
CUMIX_LANE double slack_of(double p) { return 1e-14 * std::fmin(p, 1 - p); }

/// Strides outwards until the answer is bracketed, and bisects.
template <class Work>
CUMIX_LANE double count_quantile(const Mixture<Work>& mixture, double p) {
  const Extent guess = guess_quantile(mixture, p);
  const double slack = slack_of(p);
  double below = -1;
  double above = INFINITY;
  double t = std::floor(max(guess.centre + 0.5, 0.0));
  double stride = std::ceil(max(guess.spread / 16, 1e-15 * t));
  while (t > below && t < above) {
    const bool reached = excess(mixture, p, t) >= -slack;
    above = reached ? t : above;
    below = reached ? below : t;
    const double middle = std::floor(0.5 * (below + above));
    t = reached ? max(t - stride, middle) : std::fmin(t + stride, middle);
    stride *= 2;
  }
  return above;
}

/// Halley's step for log(tail / its target), which is nearly linear far out, as a function of t or of log t. NaN or
/// infinite where the density underflows.
CUMIX_LANE double halley_step(double p, double surplus, Height height, double t, bool logarithmic) {
  const double target = p > 0.5 ? p - 1 : p;  // Negative for the upper tail, which falls.
  const double unit = logarithmic ? t : 1;
  const double slope = unit * height.value / (target + surplus);
  const double bend = unit * height.slope / height.value + (logarithmic ? 1 : 0) - slope;
  const double newton = -std::log1p(surplus / target) / slope;
  return newton / clamp(1 + 0.5 * newton * bend, 0.5, 2);
}

/// The quantile, if it is a point mass whose jump covers p, or a bound at which the cdf reaches p and may stay there.
/// Otherwise infinite.
template <class Work>
CUMIX_LANE double fixed_quantile(const Mixture<Work>& mixture, double p) {
  double least = INFINITY;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    if (mixture.fixed(k)) {
      const double surplus = excess(mixture, p, mixture.top(k));
      const bool covers = surplus >= -slack_of(p) && surplus - (mixture.atom(k) ? mixture.weight(k) : 0) <= slack_of(p);
      least = covers ? std::fmin(least, mixture.top(k)) : least;
    }
  }
  return least;
}

/// Whether a component's support has an end between two points, so that the cdf is not smooth there.
template <class Work>
CUMIX_LANE bool breaks_between(const Mixture<Work>& mixture, double a, double b) {
  bool found = false;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    if (mixture.fixed(k)) {
      const double bottom = mode_of(mixture.component(k));
      found = found || (a < bottom) != (b < bottom) || (a > mixture.top(k)) != (b > mixture.top(k));
    } else if (const Support support = mixture.support(k); support != Support::real) {
      found = found || (a < 0) != (b < 0) || (support == Support::unit && (a > 1) != (b > 1));
    }
  }
  return found;
}

/// Takes Halley's steps while they stay inside the bracket and shrink. Otherwise it bisects, or strides outwards if
/// the bracket is still open. A positive response moves by ratios, since its quantile may be of any magnitude.
template <class Work>
CUMIX_LANE double continuous_quantile(const Mixture<Work>& mixture, double p) {
  if (const double fixed = fixed_quantile(mixture, p); !std::isinf(fixed)) {
    return fixed;
  }
  constexpr double least = 0x1p-1022;
  const bool logarithmic = !mixture.negative;
  const Extent guess = guess_quantile(mixture, p);
  double narrowest = guess.spread;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    narrowest = std::fmin(narrowest, mixture.extent(k).spread);
  }
  double t = logarithmic ? max(guess.centre, 0.01 * guess.spread) : guess.centre;
  double reach =
      max(logarithmic ? std::fmin(4 * guess.spread / t, 2.0) : 4 * guess.spread, logarithmic ? 1e-15 : 1e-15 * abs(t));
  double below = logarithmic ? 0 : -INFINITY;
  double above = INFINITY;
  double latest = INFINITY;
  double earlier = INFINITY;
  for (int iteration = 0; iteration < 2500; ++iteration) {
    const double surplus = excess(mixture, p, t);
    above = surplus >= 0 ? t : above;
    below = surplus >= 0 ? below : t;
    const Height height = mixture.height(t);
    double step = halley_step(p, surplus, height, t, logarithmic);
    double next = logarithmic ? t * exp(step) : t + step;
    // The error after a step is about the cube of its size, against the scale on which the density changes.
    const double moved = abs(next - t);
    if (moved <= 1e-6 * narrowest && moved * abs(height.slope) <= 1e-6 * height.value &&
        (!logarithmic || abs(step) < 1e-6) && !breaks_between(mixture, t, next)) {
      return next;
    }
    const bool open = std::isinf(above - below) || (logarithmic && below == 0);
    if (!(next > below && next < above && abs(step) <= 0.5 * earlier && (!open || abs(step) <= reach))) {
      if (open) {
        step = surplus >= 0 ? -reach : reach;
        next = logarithmic ? t * exp(step) : t + step;
        reach *= 3;
      } else {
        next = logarithmic && above > 2 * below ? sqrt(below) * sqrt(above) : 0.5 * below + 0.5 * above;
        step = logarithmic ? log(next / t) : next - t;
      }
    }
    next = clamp(next, logarithmic ? least : -vast * vast, vast * vast);
    if (next <= below || next >= above) {
      break;
    }
    earlier = latest;
    latest = abs(step);
    t = next;
  }
  return logarithmic && above <= least ? 0 : above;
}

}  // namespace cumix::distribution
