#pragma once

#include "kernels/families/family.hpp"

namespace cumix::families {

/// What families of the form f((y - mu) / sigma) / sigma have in common.
struct LocationScale {
  template <class V>
  struct Shape {
    V log_sigma;
    V inverse_sigma;
    V smoothing;
  };

  static CUMIX_LANE void observe(double y, double /*trials*/, double* data) { data[0] = y; }

  static CUMIX_LANE double response(const double* data) { return data[0]; }
  static CUMIX_LANE double trials(const double* /*data*/) { return 1; }

  template <class V>
  static CUMIX_LANE Shape<V> prepare(const V* eta, V smoothing) {
    return {eta[1], exp(-eta[1]), smoothing};
  }

  /// From log f(z), pull = -d log f / dz, and the weights for mu at sigma = 1 and for log sigma.
  template <class V>
  static CUMIX_LANE Density<V, 2> rescaled(const Shape<V>& shape, V z, V log_density, V pull, V mu_weight,
                                           V sigma_weight) {
    return {log_density - shape.log_sigma,
            {pull * shape.inverse_sigma, pull * z - V(1)},
            {mu_weight * shape.inverse_sigma * shape.inverse_sigma, sigma_weight}};
  }

  static CUMIX_LANE double standardised(const Law& law, double y) { return (y - law.parameter[0]) / law.parameter[1]; }

  /// From f(z) and its pull.
  static CUMIX_LANE Height rescaled_height(const Law& law, double density, double pull) {
    return Height::with_log_slope(density / law.parameter[1], -pull / law.parameter[1]);
  }

  static double link_response(const double* data) { return data[0]; }

  static CUMIX_LANE double mode(const Law& law) { return law.parameter[0]; }
};

}  // namespace cumix::families
