#pragma once

#include <span>

#include "kernels/math/random.hpp"

namespace cumix {

/// The von Mises-Fisher density is C e^(kappa mu'y), for y on the unit sphere, against the sphere's surface.
struct VonMises {
  /// For any kappa above 0, and 2 or more dimensions.
  VonMises(int dimension, double kappa);

  /// The maximum-likelihood kappa of rows whose mean has this length, which is under 1.
  static double concentration(int dimension, double length);

  void draw(std::span<const double> direction, RowDraws& uniform, std::span<double> y) const;

  int dimension;
  double kappa;
  double log_peak;  ///< log C + kappa
  double length;    ///< Of the mean: the derivative of -log C.
};

}  // namespace cumix
