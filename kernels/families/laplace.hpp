#pragma once

#include "kernels/families/location_scale.hpp"

namespace cumix::families {

/// With z = (y - mu) / sigma, log f = -|z| - log(2 sigma). Smoothing e replaces |z| by sqrt(z^2 + e^2), whose
/// quadratic majoriser gives the M-step weight of mu.
struct Laplace : LocationScale {
  static constexpr FamilyTraits traits{.name = "laplace",
                                       .support = Support::real,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::identity}, {"sigma", Link::log}},
                                       .data_count = 1,
                                       .location_scale = true,
                                       .kinked = true};

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V mu, const Shape<V>& shape) {
    const V z = (data[0] - mu) * shape.inverse_sigma;
    const V distance = select(abs(z) > V(1e15), abs(z), sqrt(z * z + shape.smoothing * shape.smoothing));
    const V inverse = select(distance > V(0), reciprocal(distance), V(1));
    const V sign = z * inverse;
    return {-distance - (shape.log_sigma + V(log_of_two)),
            {sign * shape.inverse_sigma, sign * z - V(1)},
            {inverse * shape.inverse_sigma * shape.inverse_sigma, V(0.5) * (sign * z + V(1))}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], V(2) * parameter[1] * parameter[1]};
  }

  static Start start(double /*centre*/, double variance) { return {0, {0.5 * log(variance / 2)}}; }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double z = standardised(law, y);
    return {z > 0 ? Side::upper : Side::lower, 0.5, -abs(z)};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const double z = standardised(law, y);
    const double value = 0.5 * exp(-abs(z)) / law.parameter[1];
    return Height::with_log_slope(value, z == 0 ? 0 : std::copysign(1 / law.parameter[1], -z));
  }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    const double u = uniform();
    return law.parameter[0] + law.parameter[1] * (u < 0.5 ? log(2 * u) : -log(2 - 2 * u));
  }
};

}  // namespace cumix::families
