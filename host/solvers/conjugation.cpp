#include "host/solvers/conjugation.hpp"

#include <algorithm>
#include <cmath>

namespace cumix {

Heading Conjugation::next(const Heading& steepest, const Vector& new_gradient, const Vector& step, double slope_before,
                          bool conjugate) {
  const auto heading = [&](Vector along, double factor) {
    scale(along, factor);
    const double slope = dot(along, new_gradient);
    return Heading{std::move(along), slope, steepest.promise};
  };
  double beta = 0;
  if (!direction.empty()) {
    const double slope_after = dot(new_gradient, step);
    const double further = slope_before > slope_after ? std::min(slope_after / (slope_before - slope_after), 30.0) : 3;
    const double taken = dot(step, direction) / dot(direction, direction);
    length = (refined ? length : taken) + further * taken;
    if (conjugate && !refined && std::fabs(further) > 0.1) {
      refined = true;
      return heading(step, further);
    }
    // Polak and Ribiere's, which restarts by itself.
    beta = conjugate ? std::fmax(0, (steepest.slope - dot(steepest.direction, gradient)) / product) : 0;
    beta = steepest.slope + beta * dot(direction, new_gradient) > 0.1 * steepest.slope ? beta : 0;
  }
  Vector next = steepest.direction;
  add_scaled(std::span(next).first(direction.size()), beta, direction);
  *this = {new_gradient, next, steepest.slope, std::isfinite(length) ? std::clamp(length, 0.05, 1e3) : 1};
  return heading(std::move(next), length);
}

}  // namespace cumix
