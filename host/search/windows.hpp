#pragma once

#include "cumix/options.hpp"
#include "host/solvers/local_scoring.hpp"

namespace cumix {

/// Gives each kernel term its windows at this theta. A size that is not given is the one whose curve, fitted to the
/// working responses of the other folds, best predicts those of each fold. The sizes are left in the problem.
Smoothers choose_windows(Problem& problem, Likelihood& data, const Vector& theta, const Options& options);

}  // namespace cumix
