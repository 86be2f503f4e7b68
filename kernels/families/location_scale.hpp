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

  static double link_response(const double* data) { return data[0]; }

  static CUMIX_LANE double mode(const Law& law) { return law.parameter[0]; }
};

}  // namespace cumix::families
