#pragma once

#include "kernels/families/cauchy.hpp"
#include "kernels/families/positive.hpp"

namespace cumix::families {

/// The size of a Cauchy variable with centre 0 and scale sigma: f = 2 / (pi sigma (1 + (y / sigma)^2)).
struct HalfCauchy : Positive, NoShape {
  static constexpr FamilyTraits traits{.name = "half_cauchy",
                                       .support = Support::nonnegative,
                                       .parameter_count = 1,
                                       .parameters = {{"sigma", Link::log}},
                                       .data_count = 1,
                                       .power_tail = PowerTail::first};

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V log_sigma, int /*shape*/) {
    const Chances<V> split = split_by_logit(V(2) * (data[0] - log_sigma));
    return {split.log_q - (log_sigma + V(log_of_pi - log_of_two)), {split.p - split.q}, {V(0.5)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* data, const V* parameter) {
    return Cauchy::moments(data, parameter);
  }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double z = max(y / law.parameter[0], 0.0);
    return {z > 1 ? Side::upper : Side::lower, std::atan(z > 1 ? 1 / z : z) * (2 / half_turn)};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const Height half = y < 0 ? Height{} : Cauchy::height({{0, law.parameter[0]}}, y);
    return Height::with_log_slope(2 * half.value, half.log_slope);
  }

  static CUMIX_LANE double mode(const Law& /*law*/) { return 0; }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return law.parameter[0] * abs(draw_cauchy(uniform));
  }
};

}  // namespace cumix::families
