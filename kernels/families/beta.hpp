#pragma once

#include "kernels/families/gamma.hpp"

namespace cumix::families {

/// Mean p = 1 - q and shapes a = p phi, b = q phi. With d = logit y - logit p and the gamma remainder R,
///
///     log f = R(phi) - R(a) - R(b) - phi (log(1 + p (e^d - 1)) - p d) - log(y (1 - y)),
///
/// in which nothing of size phi log phi has to cancel. For p over a half, p and y change places with q and 1 - y.
struct Beta {
  static constexpr FamilyTraits traits{.name = "beta",
                                       .support = Support::unit,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::logit}, {"phi", Link::log}},
                                       .data_count = 2};

  static CUMIX_LANE void observe(double y, double /*trials*/, double* data) {
    data[0] = log(y / (1 - y));
    data[1] = log(y) + std::log1p(-y);
  }

  static CUMIX_LANE double response(const double* data) {
    const Chances<double> split = split_by_logit(data[0]);
    return data[0] > 0 ? 1 - split.q : split.p;  // Near 1, only the difference restores the last digit.
  }
  static CUMIX_LANE double trials(const double* /*data*/) { return 1; }

  template <class V>
  static CUMIX_LANE Gamma::Shape<V> prepare(const V* eta, V smoothing) {
    return Gamma::prepare(eta, smoothing);
  }

  /// The information follows from x^2 trigamma(x), which is close to x (1 - R'(x)).
  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V logit, const Gamma::Shape<V>& shape) {
    const V phi = shape.shape;
    const auto swapped = logit > V(0);
    const V odds = exp(select(swapped, -logit, logit));
    const V q = reciprocal(V(1) + odds);
    const V p = odds * q;
    const V d = select(swapped, logit - data[0], data[0] - logit);
    // Where e^d would overflow, the logarithm grows as d.
    const V bounded = select(d > V(2 * log_of_huge<V>), V(2 * log_of_huge<V>), d);
    const V excess = p * exponential(bounded).minus_one;
    const V deviance = phi * (log_near_one(V(1) + excess, excess) + (d - bounded) - p * d);
    const V a = p * phi;
    const V b = q * phi;
    const GammaRemainder<V> of_a = gamma_remainder(a);
    const GammaRemainder<V> of_b = gamma_remainder(b);
    const V a_bias = -a * of_a.slope;
    const V b_bias = -b * of_b.slope;
    const V score = q * (a * d + a_bias) - p * b_bias;
    const V expected_deviance = a_bias + b_bias + phi * shape.remainder.slope;
    return {(shape.remainder.value - of_b.value) - of_a.value - deviance - data[1],
            {select(swapped, -score, score), expected_deviance - deviance},
            {bounded_weight(q * q * (a + a_bias) + p * p * (b + b_bias), score),
             V(0.5) * (expected_deviance + abs(deviance))}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], parameter[0] * (V(1) - parameter[0]) / (V(1) + parameter[1])};
  }

  static double link_response(const double* data) { return data[0]; }

  /// The variance of logit y is trigamma(a) + trigamma(b), which is about trigamma(p q phi).
  static Start start(double centre, double variance) {
    const Chances<double> split = split_by_logit(centre);
    return {0, {log(inverse_trigamma(variance)) - split.log_p - split.log_q}};
  }

  struct Shapes {
    CUMIX_LANE explicit Shapes(const Law& law)
        : a(law.parameter[0] * law.parameter[1]), b((1 - law.parameter[0]) * law.parameter[1]) {}

    double a;
    double b;
  };

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    if (y <= 0 || y >= 1) {
      return {y <= 0 ? Side::lower : Side::upper};
    }
    const auto [a, b] = Shapes(law);
    return beta_tail(a, b, y, 1 - y, law.parameter[1] * (law.parameter[0] - y));
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const auto [a, b] = Shapes(law);
    if (y <= 0 || y >= 1) {
      const double near = y <= 0 ? a : b;
      const double far = y <= 0 ? b : a;
      const bool vanishes = y < 0 || y > 1 || near > 1;
      return vanishes ? Height{} : Height{near < 1 ? INFINITY : far, (y <= 0 ? -far : far) * (far - 1)};
    }
    const double shortfall = law.parameter[1] * (law.parameter[0] - y);
    const double jacobian = y * (1 - y);
    const double value = exp(incomplete::log_beta_kernel(a, b, y, 1 - y, shortfall) - log(jacobian));
    return Height::with_log_slope(value, (shortfall + (2 * y - 1)) / jacobian);
  }

  /// Of two poles, the stronger.
  static CUMIX_LANE double mode(const Law& law) {
    const auto [a, b] = Shapes(law);
    return a > 1 && b > 1 ? (a - 1) / ((a - 1) + (b - 1)) : a > b ? 1 : 0;
  }

  /// A draw that rounds to an end is kept inside the support.
  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    const auto [a, b] = Shapes(law);
    return std::fmin(Positive::above_zero(split_by_logit(draw_beta_logit(a, b, uniform)).p), 1 - 0x1p-53);
  }
};

}  // namespace cumix::families
