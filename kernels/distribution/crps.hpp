#pragma once

#include "kernels/distribution/mixture.hpp"

namespace cumix::distribution {

/// E|X| - |mean| for a normal X.
CUMIX_SCALAR double folding_gain(double mean, double sd) {
  const double z = abs(mean) / sd;
  return z > 30 ? 0 : 2 * sd * (inverse_root_two_pi * exp(-0.5 * z * z) - z * normal_tail(z).factor);
}

/// Each pair of components adds (E|X - y| + E|X' - y| - E|X - X'|) / 2 times its weights. The distances between y and
/// the means are cancelled by hand, so that a remote component of little weight costs the others no digits.
template <class Work>
CUMIX_LANE double normal_crps(const Mixture<Work>& mixture) {
  double sum = 0;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    const Extent one = mixture.extent(k);
    const double gap = one.centre - mixture.y;
    const double gain = folding_gain(gap, one.spread);
    double pairs = mixture.weight(k) * (abs(gap) + gain - 0.56418958354775628695 * one.spread);
    for (int j = mixture.first(); j < k; j = mixture.next(j)) {
      const Extent other = mixture.extent(j);
      const double other_gap = other.centre - mixture.y;
      const double other_gain = folding_gain(other_gap, other.spread);
      const double joint =
          folding_gain(one.centre - other.centre, sqrt(one.spread * one.spread + other.spread * other.spread));
      const double shared = (gap > 0) == (other_gap > 0) ? std::fmin(abs(gap), abs(other_gap)) : 0;
      pairs += mixture.weight(j) * (2 * shared + ((max(gain, other_gain) - joint) + std::fmin(gain, other_gain)));
    }
    sum += mixture.weight(k) * pairs;
  }
  return sum;
}

/// Trapezoid sums over 12 intervals, with every stride that divides them. Their error is a series in the squared step,
/// so they extrapolate to the integral at step 0, and to the sum over the integers at step 1.
class Panel {
 public:
  static constexpr int intervals = 12;

  struct Estimate {
    double value;
    double error;
  };

  CUMIX_LANE void add(int node, double value) {
    CUMIX_UNROLL
    for (int level = 0; level < levels; ++level) {
      sums_[level] += node % stride(level) != 0 ? 0 : node % intervals == 0 ? 0.5 * value : value;
    }
  }

  /// By Neville's scheme, in place. Steps are in units of one interval.
  CUMIX_LANE Estimate extrapolate(double step) {
    double change = 0;
    CUMIX_UNROLL
    for (int level = 0; level < levels; ++level) {
      sums_[level] *= stride(level);
    }
    CUMIX_UNROLL
    for (int order = 1; order < levels; ++order) {
      CUMIX_UNROLL
      for (int level = 0; level + order < levels; ++level) {
        const double fine = stride(level) * stride(level);
        const double coarse = stride(level + order) * stride(level + order);
        const double correction = (sums_[level] - sums_[level + 1]) * (fine - step * step) / (coarse - fine);
        sums_[level] += correction;
        change = level == 0 ? max(abs(correction), change / 64) : change;  // One change alone may vanish by chance.
      }
    }
    // The finest sum moved the result by this much more than the coarsest did, which a jump at an end needs.
    return {sums_[0], change * (intervals * intervals - 1)};
  }

 private:
  static constexpr int levels = 6;
  static CUMIX_LANE constexpr int stride(int level) { return level < 4 ? level + 1 : 6 * (level - 3); }

  double sums_[levels] = {};
};

/// The integral of the square of the heavy tails beyond t, if they are plain powers of the distance from y there.
template <class Work>
CUMIX_LANE double power_law_rest(const Mixture<Work>& mixture, Side side, double t) {
  const auto share = [&](int k) { return mixture.weight(k) * tail_of(mixture.component(k), t).probability(side); };
  double sum = 0;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    const PowerLaw one = mixture.power_law(k);
    for (int j = mixture.first(); one.heavy() && j < mixture.end(); j = mixture.next(j)) {
      const PowerLaw other = mixture.power_law(j);
      sum += other.heavy() ? share(k) * share(j) / (one.index + other.index - 1) : 0;
    }
  }
  return sum > 0 ? sum * abs(t - mixture.y) : 0;
}

/// A bound on the integral of the squared tail beyond t, less what power_law_rest gives. By Minkowski's inequality the
/// roots of the components' integrals add up. For a light tail that of Cauchy and Schwarz bounds the integral. A heavy
/// one departs from a power by about the ratio of its offset from y to that of t.
template <class Work>
CUMIX_LANE double bound_on_rest(const Mixture<Work>& mixture, Side side, double t) {
  const double distance = abs(t - mixture.y);
  double root = 0;
  double unknown = 0;
  for (int k = mixture.first(); k < mixture.end(); k = mixture.next(k)) {
    const Extent own = mixture.extent(k);
    const PowerLaw law = mixture.power_law(k);
    const double tail = tail_of(mixture.component(k), t).probability(side);
    const double offset = abs(own.centre - mixture.y) + 10 * own.spread;
    const double integral = law.heavy() ? tail * tail * (distance + offset) * law.index / (law.index - 0.5)
                                        : tail * sqrt(tail) * (own.spread + abs(own.centre - t));
    const double part = mixture.weight(k) * sqrt(integral);
    root += part;
    unknown += law.heavy() && distance > offset ? part * offset / distance : part;
  }
  return unknown * (2 * root - unknown);
}

/// Adds the integral of the squared tail on one side of y to the total, marching outwards in panels of adaptive width.
/// The integrand only falls, so even the narrowest component shows as a step between two nodes.
template <class Work>
CUMIX_LANE double add_squared_tail(const Mixture<Work>& mixture, Side side, double width, double total) {
  constexpr double tolerance = 1e-9;
  const double direction = side == Side::lower ? -1 : 1;
  const bool ends_at_zero = side == Side::lower && !mixture.negative;
  double t = mixture.discrete && side == Side::lower ? mixture.y - 1 : mixture.y;
  double tail = mixture.probability(side, t);
  total += mixture.discrete ? 0.5 * tail * tail : 0;
  for (int panels = 0; panels < 20'000; ++panels) {
    const double rest = bound_on_rest(mixture, side, t);
    if (!((ends_at_zero ? std::fmin(rest, tail * tail * t) : rest) > tolerance * total)) {
      break;
    }
    // A panel stops at a mode, which may be a kink, and stays clear of 0, where a density may have a pole.
    double span = ends_at_zero ? std::fmin(width, 0.75 * t) : width;
    span = mixture.discrete ? span : std::fmin(span, abs(mixture.mode_beyond(t, direction) - t));
    const double finest = max(mixture.discrete ? 1.0 : 0x1p-1022, 0x1p-51 * abs(t));
    const double step = max(mixture.discrete ? std::floor(span / Panel::intervals) : span / Panel::intervals, finest);
    // A point mass is a mode, so it can only be at an end of the panel, where the limit from inside counts.
    const bool jumps = mixture.atoms && !mixture.discrete;
    const double middle = t + direction * 0.5 * Panel::intervals * step;
    tail = jumps ? mixture.probability(side, t, middle) : tail;
    Panel panel;
    panel.add(0, tail * tail);
    double last = tail;
    for (int node = 1; node <= Panel::intervals && last > 0; ++node) {
      const double point = t + direction * node * step;
      last = mixture.probability(side, point, jumps ? middle : point);
      panel.add(node, last * last);
    }
    const Panel::Estimate estimate = panel.extrapolate(mixture.discrete ? 1 / step : 0);
    const double slack = tolerance * (total / step + abs(estimate.value)) / estimate.error;
    const bool accepted = !(slack < 1) || step == finest;
    if (accepted) {
      total += step * estimate.value;
      t += direction * Panel::intervals * step;
      tail = last;
    }
    const double proposed = Panel::intervals * step * clamp(0.85 * exp(log(slack) / 11), 0.25, 4);
    width = accepted && span < width ? max(width, proposed) : proposed;
  }
  return total + (mixture.discrete ? 0.5 * tail * tail : ends_at_zero ? 0 : power_law_rest(mixture, side, t));
}

/// NaN if the square of some tail has no integral.
template <class Work>
CUMIX_LANE double crps(const Mixture<Work>& mixture) {
  if (mixture.all_normal) {
    return normal_crps(mixture);
  }
  int heaviest = mixture.first();
  for (int k = heaviest; k < mixture.end(); k = mixture.next(k)) {
    if (mixture.power_law(k).index <= 0.5) {
      return NAN;
    }
    heaviest = mixture.weight(k) > mixture.weight(heaviest) ? k : heaviest;
  }
  // The larger tail goes first, and sets the tolerance for the other.
  Side side = mixture.probability(Side::lower, mixture.y) > 0.5 ? Side::lower : Side::upper;
  double total = 0;
  for (int turn = 0; turn < 2; ++turn) {
    total = add_squared_tail(mixture, side, mixture.extent(heaviest).spread, total);
    side = opposite(side);
  }
  return total;
}

}  // namespace cumix::distribution
