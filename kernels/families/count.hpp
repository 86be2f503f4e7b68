#pragma once

#include "kernels/families/family.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// What families for unbounded counts have in common. Their densities are written as distances from the saturated
/// Poisson fit, so that with y near 1e9 no terms of size y log y have to cancel.
struct Count {
  static constexpr int data_count = 3;

  template <class V>
  struct Fit {
    V y;
    V saturated;  ///< The Poisson log density at mu = y.
    V log_ratio;  ///< log(mu / y), where y > 0.
    V mu;
    V residual;  ///< y - mu
  };

  static CUMIX_LANE void observe(double y, double /*trials*/, double* data) {
    data[0] = y;
    data[1] = y > 0 ? log(y) : 0;
    data[2] = saturated_count(y);
  }

  static CUMIX_LANE double response(const double* data) { return data[0]; }
  static CUMIX_LANE double trials(const double* /*data*/) { return 1; }

  template <class V>
  static CUMIX_LANE Fit<V> fit(const V* data, V log_mu) {
    const V y = data[0];
    const V log_ratio = log_mu - data[1];
    const Exponential<V> ratio = exponential(log_ratio);
    const V mu = max(y, V(1)) * ratio.value;
    return {y, data[2], log_ratio, mu, select(y > V(0), -y * ratio.minus_one, -mu)};
  }

  static double link_response(const double* data) { return log(data[0] + 0.5); }
};

}  // namespace cumix::families
