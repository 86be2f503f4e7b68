#pragma once

#include "kernels/families/count.hpp"
#include "kernels/math/incomplete.hpp"
#include "kernels/math/samplers.hpp"

namespace cumix::families {

/// Mean mu and size r. With u = (y - mu) / (r + mu) and the gamma remainder R,
///
///     log f = saturated + R(y + r) - R(r) + r log(1 + u) + y log(1 - u r / y),
///
/// which passes smoothly into the Poisson density as r grows. The scores are r u and
/// r (R'(y + r) - R'(r) + log(1 + u) - u).
struct NegBinomial : Count {
  static constexpr FamilyTraits traits{.name = "negbinomial",
                                       .support = Support::count,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::log}, {"size", Link::log}},
                                       .data_count = data_count};

  template <class V>
  struct Shape {
    V size;
    GammaRemainder<V> remainder;
  };

  template <class V>
  static CUMIX_LANE Shape<V> prepare(const V* eta, V /*smoothing*/) {
    const V size = exp(short_of_overflow(eta[1]));
    return {size, gamma_remainder(size)};
  }

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V log_mu, const Shape<V>& shape) {
    const Fit<V> row = fit(data, log_mu);
    const V size = shape.size;
    const V inverse_total = reciprocal(size + row.mu);
    const V inverse_y = reciprocal(max(row.y, V(1)));
    const V u = row.residual * inverse_total;
    const V ratio = (row.y + size) * inverse_total;
    const V log_ratio = log_near_one(ratio, u);
    const V count_term = row.y * log_near_one(ratio * row.mu * inverse_y, -u * size * inverse_y);
    const GammaRemainder<V> remainder = gamma_remainder(row.y + size);
    const V size_score = fading_score(size * ((remainder.slope - shape.remainder.slope) + (log_ratio - u)), size * u,
                                      size, max(row.mu + row.y, V(1)));
    // The information for log r has no closed form. It nears dispersed^2 / 2 for large r, and falls with r below 1.
    const V dispersed = row.mu * inverse_total;
    const V size_information = V(0.5) * dispersed * dispersed * size * reciprocal(size + V(0.25));
    return {row.saturated + (remainder.value - shape.remainder.value) +
                (size * log_ratio + select(row.y > V(0), count_term, V(0))),
            {size * u, size_score},
            {V(0.5) * size * inverse_total * (row.y + row.mu), V(0.5) * (size_information + size_score * size_score)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], parameter[0] + parameter[0] * parameter[0] / parameter[1]};
  }

  /// The variance of log y is at least 1 / r. Starts stay clear of the Poisson limit, where the likelihood is flat.
  static Start start(double /*centre*/, double variance) { return {0, {-log(variance + 0.01)}}; }

  /// P(Y <= y) = I_x(r, y + 1) at x = r / (r + mu).
  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double mu = law.parameter[0];
    const double size = law.parameter[1];
    const double x = size / (size + mu);
    return beta_tail(size, y + 1, x, mu / (size + mu), x * (mu - (y + 1)));
  }

  static CUMIX_LANE double mode(const Law& law) {
    return std::floor(law.parameter[0] * max(1 - 1 / law.parameter[1], 0.0));
  }

  /// A Poisson count whose mean has a gamma distribution.
  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return draw_poisson(draw_gamma(law.parameter[1], uniform) / law.parameter[1] * law.parameter[0], uniform);
  }
};

}  // namespace cumix::families
