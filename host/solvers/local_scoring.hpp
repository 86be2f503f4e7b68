#pragma once

#include <map>

#include "host/solvers/ascent.hpp"
#include "host/solvers/curves.hpp"

namespace cumix {

/// By penalty, for the kernel terms.
using Smoothers = std::map<int, KernelSmoother>;

/// Backfits the kernel terms to their working responses, with EM steps for the predictors that have none, until a sweep
/// moves the fit by less than the tolerance. That is a fixed point and not a maximum: the likelihood may fall on the
/// way. It goes on from `ascent.theta`, and sets the theta, status, health, iterations and trace.
void score_locally(Ascent& ascent, Likelihood& data, const Smoothers& smoothers, const AscentSettings& settings);

}  // namespace cumix
