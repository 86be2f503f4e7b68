#pragma once

#include "kernels/families/successes.hpp"
#include "kernels/math/incomplete.hpp"
#include "kernels/math/samplers.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// y successes in n trials, written as a distance from the saturated fit. With d = logit p - logit(y / n) and y <= n /
/// 2,
///
///     log f = saturated + y d - n log(1 + (y / n) (e^d - 1)),
///
/// and for a larger y successes and failures change places, so that no terms of size n d have to cancel. If either
/// count is 0, d is logit p and the last term is n log(1 + e^d).
struct Binomial : Successes, NoShape {
  static constexpr FamilyTraits traits{.name = "binomial",
                                       .support = Support::successes,
                                       .parameter_count = 1,
                                       .parameters = {{"p", Link::logit}},
                                       .data_count = data_count};

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V logit, int /*shape*/) {
    const V trials = data[0] + data[1];
    const auto swapped = data[0] > data[1];
    const V d = select(swapped, data[2] - logit, logit - data[2]);
    const V count = select(swapped, data[1], data[0]);
    const V other = select(swapped, data[0], data[1]);
    const auto interior = count > V(0);
    // Where e^d would overflow, the logarithm grows as d.
    const V bounded = short_of_overflow(d);
    const Exponential<V> power = exponential(bounded);
    const V inverse_trials = reciprocal(max(trials, V(1)));
    const V share = select(interior, count * inverse_trials, V(1));
    const V rest = select(interior, other * inverse_trials, V(1));
    const V excess = share * select(interior, power.minus_one, power.value);
    const V inverse_total = reciprocal(V(1) + excess);
    const V p = share * power.value * inverse_total;
    const V q = rest * inverse_total;
    const V score = count * q - other * p;
    return {data[3] + (count * d - trials * (log_near_one(V(1) + excess, excess) + (d - bounded))),
            {select(swapped, -score, score)},
            {logit_weight(count, trials, p, q)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* data, const V* parameter) {
    const V mean = (data[0] + data[1]) * parameter[0];
    return {mean, mean * (V(1) - parameter[0])};
  }

  /// P(Y > y) = I_p(y + 1, n - y).
  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double p = law.parameter[0];
    if (y >= law.trials) {
      return {Side::upper};
    }
    return beta_tail(y + 1, law.trials - y, p, 1 - p, std::fma(-(law.trials + 1), p, y + 1)).mirrored();
  }

  static CUMIX_LANE double mode(const Law& law) {
    return std::fmin(std::floor((law.trials + 1) * law.parameter[0]), law.trials);
  }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    const double p = law.parameter[0];
    const double rarer = draw_binomial(law.trials, std::fmin(p, 1 - p), uniform);
    return p > 0.5 ? law.trials - rarer : rarer;
  }
};

}  // namespace cumix::families
