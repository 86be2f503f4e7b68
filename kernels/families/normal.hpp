#pragma once

#include "kernels/families/location_scale.hpp"
#include "kernels/math/samplers.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// With z = (y - mu) / sigma, log f = -z^2 / 2 - log sigma - log(2 pi) / 2.
struct Normal : LocationScale {
  static constexpr FamilyTraits traits{.name = "normal",
                                       .support = Support::real,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::identity}, {"sigma", Link::log}},
                                       .data_count = 1,
                                       .location_scale = true};

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V mu, const Shape<V>& shape) {
    const V z = (data[0] - mu) * shape.inverse_sigma;
    const V square = z * z;
    return {V(-0.5) * square - (shape.log_sigma + V(half_log_two_pi)),
            {z * shape.inverse_sigma, square - V(1)},
            {shape.inverse_sigma * shape.inverse_sigma, square + V(1)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], parameter[1] * parameter[1]};
  }

  static Start start(double /*centre*/, double variance) { return {0, {0.5 * log(variance)}}; }

  static CUMIX_LANE Tail tail(const Law& law, double y) { return normal_tail(standardised(law, y)); }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const double inverse_sigma = 1 / law.parameter[1];
    const double z = (y - law.parameter[0]) * inverse_sigma;
    const double value = inverse_root_two_pi * inverse_sigma * exp(-0.5 * z * z);
    return Height::with_log_slope(value, -z * inverse_sigma);
  }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return law.parameter[0] + law.parameter[1] * draw_normal(uniform);
  }
};

}  // namespace cumix::families
