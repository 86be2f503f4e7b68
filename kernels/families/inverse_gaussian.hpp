#pragma once

#include "kernels/families/positive.hpp"
#include "kernels/math/incomplete.hpp"
#include "kernels/math/samplers.hpp"

namespace cumix::families {

/// Mean mu and variance mu^3 / shape. With k = shape / y and r = y / mu, log f = log(k / 2 pi) / 2 - log y - k (r -
/// 1)^2 / 2.
struct InverseGaussian : Positive {
  static constexpr FamilyTraits traits{.name = "inverse_gaussian",
                                       .support = Support::positive,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::log}, {"shape", Link::log}},
                                       .data_count = 1};

  template <class V>
  static CUMIX_LANE V prepare(const V* eta, V /*smoothing*/) {
    return eta[1];
  }

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V log_mu, V log_shape) {
    const V log_y = data[0];
    const V log_root = V(0.5) * (log_shape - log_y);
    const V root = exp(log_root);
    const Exponential<V> ratio = exponential(log_y - log_mu);
    const V z = root * ratio.minus_one;
    const V lever = root * ratio.value;
    const V half_square = V(0.5) * z * z;
    return {log_root - log_y - half_square - V(half_log_two_pi),
            {lever * z, V(0.5) - half_square},
            {V(0.5) * lever * (lever + root), V(0.25) + V(0.5) * half_square}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], parameter[0] * parameter[0] * (parameter[0] / parameter[1])};
  }

  /// The variance of log y is about mu / shape.
  static Start start(double centre, double variance) {
    const double shift = 0.5 * std::log1p(variance);
    return {shift, {centre + shift - log(variance)}};
  }

  struct Mills {
    double ratio;    ///< M(t) = P(Z > t) / phi(t), for a standard normal Z.
    double decline;  ///< -M'(t) = 1 - t M(t)
  };

  /// From 4 on, by Laplace's continued fraction, which gives the decline without cancellation.
  static CUMIX_SCALAR Mills mills(double t) {
    if (t < 4) {
      const double ratio = normal_tail(t).probability(Side::upper) * exp(0.5 * t * t) / inverse_root_two_pi;
      return {ratio, 1 - t * ratio};
    }
    double rest = 0;
    for (int n = 10 + static_cast<int>(100 / t); n > 0; --n) {
      rest = n / (t + rest);
    }
    return {1 / (t + rest), rest / (t + rest)};
  }

  /// With z, z' = sqrt(k) (r -+ 1), the lower tail is phi(z) (M(-z) + M(z')) and the upper phi(z) (M(z) - M(z')). Where
  /// z and z' are close, that difference is an integral of the decline.
  static CUMIX_LANE Tail tail(const Law& law, double y) {
    if (y <= 0) {
      return {};
    }
    const double mu = law.parameter[0];
    const double root = sqrt(law.parameter[1]) / sqrt(y);
    const double z = root * ((y - mu) / mu);
    const double middle = root * (y / mu);
    const double exponent = -0.5 * z * z - half_log_two_pi;
    if (z < -0.7) {
      return {Side::lower, mills(-z).ratio + mills(middle + root).ratio, exponent};
    }
    if (root > 0.005 * max(middle, 1.0)) {
      return {Side::upper, mills(z).ratio - mills(middle + root).ratio, exponent};
    }
    const double decline = incomplete::mean_over(middle, root, [](double t) { return mills(t).decline; });
    return {Side::upper, 2 * root * decline, exponent};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    if (y <= 0) {
      return {};
    }
    const double mu = law.parameter[0];
    const double root = sqrt(law.parameter[1]) / sqrt(y);
    const double z = root * ((y - mu) / mu);
    return height_from_log(y, log(root) - 0.5 * z * z - half_log_two_pi, -0.5 * (1 + z * (z + 2 * root)));
  }

  static CUMIX_LANE double mode(const Law& law) {
    const double skew = 1.5 * law.parameter[0] / law.parameter[1];
    return law.parameter[0] / (std::hypot(1.0, skew) + skew);
  }

  /// By the method of Michael, Schucany and Haas: z^2 is chi-squared, and gives two values of y whose product is mu^2.
  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    const double mu = law.parameter[0];
    const double z = draw_normal(uniform);
    const double w = 0.5 * z * z * (mu / law.parameter[1]);
    const double ratio = 1 + w + sqrt(w) * sqrt(w + 2);
    return uniform() * (1 + ratio) < 1 ? mu * ratio : above_zero(mu / ratio);
  }
};

}  // namespace cumix::families
