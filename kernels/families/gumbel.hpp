#pragma once

#include "kernels/families/location_scale.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// The distribution of maxima, skewed to the right. With z = (y - mu) / sigma, log f = -z - e^-z - log sigma. The
/// M-step weights are the means of the observed and the expected information.
struct Gumbel : LocationScale {
  static constexpr FamilyTraits traits{.name = "gumbel",
                                       .support = Support::real,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::identity}, {"sigma", Link::log}},
                                       .data_count = 1,
                                       .location_scale = true};
  static constexpr double unit_variance = half_turn * half_turn / 6;

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V mu, const Shape<V>& shape) {
    constexpr double sigma_information = unit_variance + (1 - euler_gamma) * (1 - euler_gamma);
    const V z = (data[0] - mu) * shape.inverse_sigma;
    const Exponential<V> decay = exponential(-z);
    const V pull = -decay.minus_one;
    return rescaled(shape, z, -z - decay.value, pull, V(0.5) * (V(1) + decay.value),
                    V(0.5) * (V(sigma_information) + z * (z * decay.value + pull)));
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0] + V(euler_gamma) * parameter[1], V(unit_variance) * parameter[1] * parameter[1]};
  }

  static Start start(double /*centre*/, double variance) {
    const double sigma = sqrt(variance / unit_variance);
    return {-euler_gamma * sigma, {log(sigma)}};
  }

  static CUMIX_LANE Tail tail(const Law& law, double y) { return hazard_tail(-standardised(law, y)).mirrored(); }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const double z = max(standardised(law, y), -700.0);
    const Exponential<double> decay = exponential(-z);
    return rescaled_height(law, exp(-z - decay.value), -decay.minus_one);
  }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return law.parameter[0] - law.parameter[1] * log(-log(uniform()));
  }
};

}  // namespace cumix::families
