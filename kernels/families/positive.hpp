#pragma once

#include "kernels/families/family.hpp"

namespace cumix::families {

/// What families on the half line have in common. A row holds log y, so that a float serves for any magnitude.
struct Positive {
  /// Stands for the logarithm of 0. It is finite, so that a dual number's zero slope times it is still zero.
  static constexpr double log_of_zero = -1e30;

  static CUMIX_LANE void observe(double y, double /*trials*/, double* data) { data[0] = y == 0 ? log_of_zero : log(y); }

  static CUMIX_LANE double response(const double* data) { return exp(data[0]); }
  static CUMIX_LANE double trials(const double* /*data*/) { return 1; }

  static double link_response(const double* data) { return data[0] > log_of_zero / 2 ? data[0] : -INFINITY; }

  /// Keeps a draw that underflows inside the support.
  static CUMIX_LANE double above_zero(double draw) { return max(draw, 0x1p-1022); }

  /// At y > 0, from the log density of log y and its slope in log y.
  static CUMIX_LANE Height height_from_log(double y, double log_density, double slope) {
    return Height::with_log_slope(exp(log_density - log(y)), (slope - 1) / y);
  }
};

}  // namespace cumix::families
