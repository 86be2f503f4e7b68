#pragma once

#include "kernels/families/positive.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// Pareto's type II, or Lomax's distribution: P(Y > y) = (1 + y / (a sigma))^-a for shape a. With this scale it tends
/// to the exponential distribution of mean sigma as a grows, while the textbook scale a sigma runs off with a.
///
/// With p = y / (y + a sigma), log f = (a + 1) log(1 - p) - log sigma. The score of log a is p - a (-log(1 - p) - p).
struct Pareto : Positive {
  static constexpr FamilyTraits traits{.name = "pareto",
                                       .support = Support::nonnegative,
                                       .parameter_count = 2,
                                       .parameters = {{"sigma", Link::log}, {"shape", Link::log}},
                                       .data_count = 1,
                                       .power_tail = PowerTail::shaped};

  template <class V>
  struct Shape {
    V shape;
    V log_shape;
  };

  template <class V>
  static CUMIX_LANE Shape<V> prepare(const V* eta, V /*smoothing*/) {
    const V log_shape = short_of_overflow(eta[1]);
    return {exp(log_shape), log_shape};
  }

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V log_sigma, const Shape<V>& shape) {
    const V a = shape.shape;
    const Chances<V> split = split_by_logit(data[0] - log_sigma - shape.log_shape);
    const V sigma_score = (a + V(1)) * split.p - V(1);
    const V shape_score = split.p - a * log_beyond_linear(split.p, split.log_q);
    const V inverse = reciprocal(a + V(2));
    return {(a + V(1)) * split.log_q - log_sigma,
            {sigma_score, shape_score},
            {bounded_weight(V(0.5) * (sigma_score + V(2)) * (a * inverse), sigma_score),
             fading_weight(V(2) * inverse * reciprocal(a + V(1)), shape_score)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    const V shape = parameter[1];
    const V mean = parameter[0] * (V(1) + reciprocal(shape - V(1)));
    return {select(shape > V(1), mean, V(NAN)),
            select(shape > V(2), mean * mean * (V(1) + V(2) / (shape - V(2))), V(NAN))};
  }

  /// Y / sigma is an exponential variable over a gamma variable of mean 1, so their logarithms add their means and
  /// variances. Starts stay clear of the exponential limit, where the likelihood is flat.
  static Start start(double /*centre*/, double variance) {
    const double shape = inverse_trigamma(max(variance - half_turn * half_turn / 6, 0.3));
    return {euler_gamma + gamma_remainder(shape).slope, {log(shape)}};
  }

  /// log(1 + y / (a sigma))
  static CUMIX_LANE double log_base(const Law& law, double y) {
    const double scale = law.parameter[0] * law.parameter[1];
    return y < scale ? std::log1p(y / scale) : log_of_ratio(y + scale, scale);
  }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    return y > 0 ? Tail{Side::upper, 1, -law.parameter[1] * log_base(law, y)} : Tail{};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    if (y < 0) {
      return {};
    }
    const double sigma = law.parameter[0];
    const double shape = law.parameter[1];
    const double value = exp(-(shape + 1) * log_base(law, y)) / sigma;
    return Height::with_log_slope(value, -(shape + 1) / (y + shape * sigma));
  }

  static CUMIX_LANE double mode(const Law& /*law*/) { return 0; }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return law.parameter[0] * (law.parameter[1] * std::expm1(-log(uniform()) / law.parameter[1]));
  }
};

}  // namespace cumix::families
