#pragma once

#include "kernels/families/gamma.hpp"

namespace cumix::families {

/// The gamma distribution with mean df and shape h = df / 2. With the gamma remainder R, the score is
/// h (log(y / df) - R'(h)), and the information h^2 trigamma(h) is close to h (1 - R'(h)).
struct ChiSquared : Positive, NoShape {
  static constexpr FamilyTraits traits{.name = "chi_squared",
                                       .support = Support::positive,
                                       .parameter_count = 1,
                                       .parameters = {{"df", Link::log}},
                                       .data_count = 1};

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V log_df, int /*shape*/) {
    const V h = V(0.5) * exp(log_df);
    const Gamma::Shape<V> shape{h, gamma_remainder(h)};
    const V score = h * (data[0] - log_df - shape.remainder.slope);
    return {Gamma::density(data, log_df, shape).log_density,
            {score},
            {bounded_weight(h * (V(1) - shape.remainder.slope), score)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], V(2) * parameter[0]};
  }

  /// Even a tiny y fits best at a df that is not far under 1.
  static double link_response(const double* data) { return log(response(data) + 0.5); }

  static CUMIX_LANE Law as_gamma(const Law& law) { return {{law.parameter[0], law.parameter[0] / 2}}; }

  static CUMIX_LANE Tail tail(const Law& law, double y) { return Gamma::tail(as_gamma(law), y); }
  static CUMIX_LANE Height height(const Law& law, double y) { return Gamma::height(as_gamma(law), y); }
  static CUMIX_LANE double mode(const Law& law) { return Gamma::mode(as_gamma(law)); }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return Gamma::draw(as_gamma(law), uniform);
  }
};

}  // namespace cumix::families
