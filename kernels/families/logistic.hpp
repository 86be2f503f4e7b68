#pragma once

#include "kernels/families/location_scale.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// With z = (y - mu) / sigma and p = 1 / (1 + e^-z), f = p (1 - p) / sigma. The M-step weight of mu is that of the
/// quadratic majoriser, tanh(z / 2) / z.
struct Logistic : LocationScale {
  static constexpr FamilyTraits traits{.name = "logistic",
                                       .support = Support::real,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::identity}, {"sigma", Link::log}},
                                       .data_count = 1,
                                       .location_scale = true};

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V mu, const Shape<V>& shape) {
    constexpr double sigma_information = (3 + half_turn * half_turn) / 9;
    const V z = (data[0] - mu) * shape.inverse_sigma;
    const Exponential<V> odds = exponential(-abs(z));
    const V total = V(1) + odds.value;
    const V size = -odds.minus_one * reciprocal(total);
    const V pull = select(z < V(0), -size, size);
    return rescaled(shape, z, -abs(z) - V(2) * log(total), pull, select(size > V(1e-4), pull * reciprocal(z), V(0.5)),
                    V(sigma_information / 2) * (pull * z + V(1)));
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], V(half_turn * half_turn / 3) * parameter[1] * parameter[1]};
  }

  static Start start(double /*centre*/, double variance) { return {0, {0.5 * log(3 * variance) - log_of_pi}}; }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double z = standardised(law, y);
    return {z > 0 ? Side::upper : Side::lower, 1 / (1 + exp(-abs(z))), -abs(z)};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const double z = standardised(law, y);
    const Chances<double> split = split_by_logit(z);
    return rescaled_height(law, split.p * split.q, std::tanh(z / 2));
  }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    const double u = uniform();
    return law.parameter[0] + law.parameter[1] * log(u / (1 - u));
  }
};

}  // namespace cumix::families
