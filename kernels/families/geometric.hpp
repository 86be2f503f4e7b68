#pragma once

#include "kernels/families/family.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// Failures before the first success, with mean mu. With p = mu / (1 + mu), whose logit is log mu, f = p^y (1 - p).
struct Geometric : NoShape {
  static constexpr FamilyTraits traits{.name = "geometric",
                                       .support = Support::count,
                                       .parameter_count = 1,
                                       .parameters = {{"mu", Link::log}},
                                       .data_count = 1};

  static CUMIX_LANE void observe(double y, double /*trials*/, double* data) { data[0] = y; }

  static CUMIX_LANE double response(const double* data) { return data[0]; }
  static CUMIX_LANE double trials(const double* /*data*/) { return 1; }

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V log_mu, int /*shape*/) {
    const V y = data[0];
    const Chances<V> split = split_by_logit(log_mu);
    return {y * split.log_p + split.log_q, {y * split.q - split.p}, {logit_weight(y, y + V(1), split.p, split.q)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], parameter[0] * (V(1) + parameter[0])};
  }

  static double link_response(const double* data) { return log(data[0] + 0.25) + euler_gamma; }

  static CUMIX_LANE double log_p(const Law& law) { return -std::log1p(1 / law.parameter[0]); }

  static CUMIX_LANE Tail tail(const Law& law, double y) { return {Side::upper, 1, (y + 1) * log_p(law)}; }

  static CUMIX_LANE double mode(const Law& /*law*/) { return 0; }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return std::floor(log(uniform()) / log_p(law));
  }
};

}  // namespace cumix::families
