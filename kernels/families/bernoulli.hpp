#pragma once

#include "kernels/families/family.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// With m the logit of the outcome that occurred, log f = min(m, 0) - log(1 + e^-|m|).
struct Bernoulli : NoShape {
  static constexpr FamilyTraits traits{.name = "bernoulli",
                                       .support = Support::binary,
                                       .parameter_count = 1,
                                       .parameters = {{"p", Link::logit}},
                                       .data_count = 1};

  static CUMIX_LANE void observe(double y, double /*trials*/, double* data) { data[0] = 2 * y - 1; }

  static CUMIX_LANE double response(const double* data) { return data[0] > 0 ? 1 : 0; }
  static CUMIX_LANE double trials(const double* /*data*/) { return 1; }

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V logit, int /*shape*/) {
    const V sign = data[0];
    const Chances<V> outcome = split_by_logit(sign * logit);
    return {outcome.log_p, {sign * outcome.q}, {logit_weight(V(1), V(1), outcome.p, outcome.q)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], parameter[0] * (V(1) - parameter[0])};
  }

  static double link_response(const double* data) { return 1.5 * data[0]; }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double p = law.parameter[0];
    return y >= 1 ? Tail{Side::upper} : p < 0.5 ? Tail{Side::upper, p} : Tail{Side::lower, 1 - p};
  }

  static CUMIX_LANE double mode(const Law& law) { return law.parameter[0] > 0.5 ? 1 : 0; }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return uniform() < law.parameter[0] ? 1 : 0;
  }
};

}  // namespace cumix::families
