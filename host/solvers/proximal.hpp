#pragma once

#include <functional>
#include <vector>

#include "host/model/penaliser.hpp"

// Steps for an objective that has the kinks of a lasso.

namespace cumix {

struct Heading {
  Vector direction;
  double slope = 0;    ///< The gain of the full step, were the smooth part linear.
  double promise = 0;  ///< What it is expected to gain.
};

/// For each parameter, whether the next step may move it: all but the groups that are zero and will stay so. Only a few
/// groups are let in at a time, which keeps the metric small.
std::vector<bool> working_set(const Penaliser& penaliser, const Vector& theta, const Vector& gradient);

/// The step that maximises a quadratic model of the smooth part less the lassos. `solve` multiplies by the inverse of
/// the model's curvature, over the `free` parameters; if that is empty, all are. Groups that end at zero do so exactly.
Heading proximal_step(const Penaliser& penaliser, const Vector& theta, const Vector& gradient,
                      const std::vector<bool>& free, const std::function<void(Vector&)>& solve);

}  // namespace cumix
