#pragma once

#include "kernels/families/normal.hpp"
#include "kernels/families/positive.hpp"

namespace cumix::families {

/// The size of a normal variable with mean 0 and standard deviation sigma.
struct HalfNormal : Positive, NoShape {
  static constexpr FamilyTraits traits{.name = "half_normal",
                                       .support = Support::nonnegative,
                                       .parameter_count = 1,
                                       .parameters = {{"sigma", Link::log}},
                                       .data_count = 1};

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V log_sigma, int /*shape*/) {
    const V square = exp(V(2) * (data[0] - log_sigma));
    return {V(-0.5) * square - (log_sigma + V(half_log_two_pi - log_of_two)), {square - V(1)}, {square + V(1)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {V(2 * inverse_root_two_pi) * parameter[0], V(1 - 2 / half_turn) * parameter[0] * parameter[0]};
  }

  static double link_response(const double* data) {
    return Positive::link_response(data) + (euler_gamma + log_of_two) / 2;
  }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double z = y / law.parameter[0];
    if (z < 0.7) {
      return {Side::lower, z > 0 ? std::erf(z * sqrt(0.5)) : 0};
    }
    const Tail half = normal_tail(z);
    return {Side::upper, 2 * half.factor, half.exponent};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const Height half = y < 0 ? Height{} : Normal::height({{0, law.parameter[0]}}, y);
    return Height::with_log_slope(2 * half.value, half.log_slope);
  }

  static CUMIX_LANE double mode(const Law& /*law*/) { return 0; }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return law.parameter[0] * abs(draw_normal(uniform));
  }
};

}  // namespace cumix::families
