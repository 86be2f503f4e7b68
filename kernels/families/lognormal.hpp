#pragma once

#include "kernels/families/normal.hpp"
#include "kernels/families/positive.hpp"

namespace cumix::families {

/// log y is normal, with mean mu and standard deviation sigma.
struct Lognormal : Positive {
  static constexpr FamilyTraits traits{.name = "lognormal",
                                       .support = Support::positive,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::identity}, {"sigma", Link::log}},
                                       .data_count = 1};

  template <class V>
  static CUMIX_LANE Normal::Shape<V> prepare(const V* eta, V smoothing) {
    return Normal::prepare(eta, smoothing);
  }

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V mu, const Normal::Shape<V>& shape) {
    Density<V, 2> result = Normal::density(data, mu, shape);
    result.log_density = result.log_density - data[0];
    return result;
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    const V square = parameter[1] * parameter[1];
    return {exp(parameter[0] + V(0.5) * square), -exp(V(2) * (parameter[0] + square)) * exponential(-square).minus_one};
  }

  static Start start(double centre, double variance) { return Normal::start(centre, variance); }

  static CUMIX_LANE Tail tail(const Law& law, double y) { return y > 0 ? Normal::tail(law, log(y)) : Tail{}; }

  static CUMIX_LANE Height height(const Law& law, double y) {
    if (y <= 0) {
      return {};
    }
    const double sigma = law.parameter[1];
    const double z = Normal::standardised(law, log(y));
    return height_from_log(y, -0.5 * z * z - log(sigma) - half_log_two_pi, -z / sigma);
  }

  static CUMIX_LANE double mode(const Law& law) {
    return above_zero(exp(law.parameter[0] - law.parameter[1] * law.parameter[1]));
  }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return above_zero(exp(Normal::draw(law, uniform)));
  }
};

}  // namespace cumix::families
