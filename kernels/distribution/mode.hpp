#pragma once

#include "kernels/distribution/mixture.hpp"

namespace cumix::distribution {

struct Probe {
  double t = 0;
  Height height;
};

/// Whether the density must have a peak after `left`, and no later than `right`.
CUMIX_LANE bool encloses_peak(const Probe& left, const Probe& right) {
  return right.height.slope < 0 && (left.height.slope >= 0 || right.height.value > left.height.value);
}

/// Bisects down to neighbouring counts, or until the slope is as good as linear.
template <class Work>
CUMIX_LANE Probe find_peak(const Mixture<Work>& mixture, Probe left, Probe right) {
  for (int halvings = 0; mixture.discrete || halvings < 20; ++halvings) {
    const double middle = 0.5 * (left.t + right.t);
    const double t = mixture.discrete ? std::floor(middle) : middle;
    if (t <= left.t || t >= right.t) {
      break;
    }
    const Probe probe{t, mixture.height(t)};
    if (encloses_peak(left, probe)) {
      right = probe;
    } else {
      left = probe;
    }
  }
  if (!mixture.discrete && left.height.slope >= 0) {
    const double share = clamp(left.height.slope / (left.height.slope - right.height.slope), 0, 1);
    const double t = left.t + share * (right.t - left.t);
    return {t, mixture.height(t)};
  }
  return right;
}

/// A step from t that is short for every component: a share of its spread, or of the distance to its mode.
template <class Work>
CUMIX_LANE double safe_step(const Mixture<Work>& mixture, double t) {
  double step = INFINITY;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    const double mode = mode_of(mixture.component(k));
    const Support support = mixture.support(k);
    // A skewed density changes on the scale of the room between its mode and the edge of its support.
    const double room = support == Support::positive ? mode : support == Support::unit ? std::fmin(mode, 1 - mode) : 0;
    const double width = std::fmin(mixture.extent(k).spread, room > 0 ? room : INFINITY);
    step = std::fmin(step, max(width, abs(t - mode)) / 4);
  }
  // Skewed counts change quickly near 0, whatever their spread.
  return max(mixture.discrete ? max(std::floor(std::fmin(step, t / 2)), 1.0) : step, 1e-15 * abs(t));
}

/// Every peak lies between the lowest and the highest of the components' modes. This walks from the one to the other,
/// stops at each of those modes, where a peak may be a kink or a pole, and climbs any peak that a step passes.
template <class Work>
CUMIX_LANE Probe highest_peak(const Mixture<Work>& mixture) {
  Probe here{mixture.mode_beyond(-INFINITY, 1)};
  here.height = mixture.height(here.t);
  double best = here.t;
  double highest = here.height.value;
  double stop = mixture.mode_beyond(here.t, 1);
  while (!std::isinf(stop) && !std::isinf(highest)) {
    Probe next{std::fmin(here.t + safe_step(mixture, here.t), stop)};
    next.height = mixture.height(next.t);
    Probe peak = encloses_peak(here, next) ? find_peak(mixture, here, next) : next;
    peak = next.height.value > peak.height.value ? next : peak;
    if (peak.height.value > highest) {
      best = peak.t;
      highest = peak.height.value;
    }
    stop = next.t < stop ? stop : mixture.mode_beyond(stop, 1);
    here = next;
  }
  return {best, {highest}};
}

/// A point mass adds to the probability of its count, and outranks any density.
template <class Work>
CUMIX_LANE double mode(const Mixture<Work>& mixture) {
  Probe best = mixture.atoms && !mixture.discrete ? Probe{} : highest_peak(mixture);
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    if (mixture.atom(k)) {
      const double probability = mixture.weight(k) + (mixture.discrete ? mixture.height(mixture.top(k)).value : 0);
      best = probability > best.height.value ? Probe{mixture.top(k), {probability}} : best;
    }
  }
  return best.t;
}

}  // namespace cumix::distribution
