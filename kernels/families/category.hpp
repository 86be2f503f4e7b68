#pragma once

#include "kernels/families/family.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// One level of a multinomial response: y of its n trials. A SoftmaxStage has made the predictor log p, and then
///
///     log f = y log p + (y / n) log n! - log y!
///
/// adds up over the levels to the multinomial's. The score, y - n p, is that of the whole sum by the level's logit.
struct Category : NoShape {
  static constexpr FamilyTraits traits{.name = "multinomial",
                                       .support = Support::count,
                                       .parameter_count = 1,
                                       .parameters = {{"p", Link::log}},
                                       .data_count = 3};
  static constexpr int total = 1;  ///< Places in its data.
  static constexpr int constant = 2;

  static CUMIX_LANE void observe(double y, double trials, double* data) {
    data[0] = y;
    data[total] = trials;
    data[constant] =
        y > 0 && y < trials ? saturated_count(y) + y * (log(trials / y) - saturated_count(trials) / trials) : 0;
  }

  static CUMIX_LANE double trials(const double* data) { return data[total]; }

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V log_p, int /*shape*/) {
    const V y = data[0];
    const V p = exp(log_p);
    return {select(y > V(0), y * log_p, V(0)) + data[constant],
            {y - data[total] * p},
            {logit_weight(y, data[total], p, V(1) - p)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* data, const V* parameter) {
    return {data[total] * parameter[0], data[total] * parameter[0] * (V(1) - parameter[0])};
  }

  static double link_response(const double* data) { return data[total] > 0 ? 3 * data[0] / data[total] : 0; }
};

}  // namespace cumix::families
