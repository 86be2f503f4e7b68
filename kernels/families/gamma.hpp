#pragma once

#include "kernels/families/positive.hpp"
#include "kernels/math/incomplete.hpp"
#include "kernels/math/samplers.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// Mean mu and shape a. With d = log(y / mu) and the gamma remainder R, log f = -a (e^d - 1 - d) - R(a) - log y,
/// in which nothing of size a log a has to cancel.
struct Gamma : Positive {
  static constexpr FamilyTraits traits{.name = "gamma",
                                       .support = Support::positive,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::log}, {"shape", Link::log}},
                                       .data_count = 1};

  template <class V>
  struct Shape {
    V shape;
    GammaRemainder<V> remainder;
  };

  template <class V>
  static CUMIX_LANE Shape<V> prepare(const V* eta, V /*smoothing*/) {
    const V shape = exp(eta[1]);
    return {shape, gamma_remainder(shape)};
  }

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V log_mu, const Shape<V>& shape) {
    const V log_y = data[0];
    const V d = log_y - log_mu;
    const V excess = exponential(d).minus_one;
    const V deviance = shape.shape * (excess - d);
    const V expected_deviance = -shape.shape * shape.remainder.slope;
    return {-deviance - shape.remainder.value - log_y,
            {shape.shape * excess, expected_deviance - deviance},
            {shape.shape * (V(1) + V(0.5) * excess), V(0.5) * (expected_deviance + deviance)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], parameter[0] * parameter[0] / parameter[1]};
  }

  static Start start(double /*centre*/, double variance) { return {0, {log(inverse_trigamma(variance))}}; }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double rate = law.parameter[1] / law.parameter[0];
    return gamma_tail(law.parameter[1], rate * y, rate * (y - law.parameter[0]));
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const double shape = law.parameter[1];
    const double rate = shape / law.parameter[0];
    if (y <= 0) {
      return y < 0 || shape > 1 ? Height{} : Height{shape < 1 ? INFINITY : rate, -rate * rate};
    }
    const double gap = rate * (y - law.parameter[0]);
    return gap < 1e305 ? height_from_log(y, log_gamma_kernel(shape, rate * y, gap), -gap) : Height{};
  }

  static CUMIX_LANE double mode(const Law& law) { return law.parameter[0] * max(1 - 1 / law.parameter[1], 0.0); }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return above_zero(draw_gamma(law.parameter[1], uniform) / law.parameter[1] * law.parameter[0]);
  }
};

}  // namespace cumix::families
