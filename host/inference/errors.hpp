#pragma once

#include "cumix/options.hpp"
#include "host/model/fitted.hpp"
#include "host/model/likelihood.hpp"

namespace cumix {

/// Gives the fit its covariance, from the observed information or the sandwich, and each coefficient its error, test
/// and interval. Those that the data do not determine get none, and are named in a warning.
void add_standard_errors(Likelihood& data, const Vector& theta, const Options& options, Fitted& fitted);

}  // namespace cumix
