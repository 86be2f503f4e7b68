#pragma once

#include "kernels/families/positive.hpp"

namespace cumix::families {

/// With mean mu, log f = -y / mu - log mu. (`Exponential` is the result of `exponential`.)
struct ExponentialLaw : Positive, NoShape {
  static constexpr FamilyTraits traits{.name = "exponential",
                                       .support = Support::nonnegative,
                                       .parameter_count = 1,
                                       .parameters = {{"mu", Link::log}},
                                       .data_count = 1};

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V log_mu, int /*shape*/) {
    const V ratio = exp(data[0] - log_mu);
    return {-ratio - log_mu, {ratio - V(1)}, {V(0.5) * (ratio + V(1))}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], parameter[0] * parameter[0]};
  }

  static double link_response(const double* data) { return Positive::link_response(data) + euler_gamma; }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    return y > 0 ? Tail{Side::upper, 1, -y / law.parameter[0]} : Tail{};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const double mu = law.parameter[0];
    const double value = y < 0 ? 0 : exp(-y / mu) / mu;
    return Height::with_log_slope(value, -1 / mu);
  }

  static CUMIX_LANE double mode(const Law& /*law*/) { return 0; }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return -law.parameter[0] * log(uniform());
  }
};

}  // namespace cumix::families
