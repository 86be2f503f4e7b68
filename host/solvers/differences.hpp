#pragma once

#include "host/model/likelihood.hpp"

namespace cumix {

/// The observed information in the frame of the problem's Manifold, from central differences of the gradient: two
/// evaluations for each parameter. What cannot move, as along a unit vector, gets information of its own.
Matrix information_by_differences(Likelihood& data, const Vector& theta, double smoothing);

}  // namespace cumix
