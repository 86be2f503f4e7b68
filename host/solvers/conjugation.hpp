#pragma once

#include "host/solvers/proximal.hpp"

namespace cumix {

/// What steepest ascent and conjugate gradients remember from one point to the next.
struct Conjugation {
  Vector gradient;     ///< Where the present line began.
  Vector direction;    ///< Of that line.
  double product = 0;  ///< Of that gradient with its image in the metric.
  double length = 1;   ///< Along the direction, to the best point known or estimated.
  bool refined = false;

  /// `steepest` is the metric's own heading at the new point. `step` led there, and `slope_before` was the product of
  /// the old gradient with it.
  ///
  /// The slopes at both ends of a step tell where its line peaks. Steepest ascent takes that length on its next line,
  /// as Barzilai and Borwein do. Conjugate directions need the peak itself, so if it is far they go there first.
  Heading next(const Heading& steepest, const Vector& new_gradient, const Vector& step, double slope_before,
               bool conjugate);
};

}  // namespace cumix
