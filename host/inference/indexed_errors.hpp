#pragma once

#include "cumix/options.hpp"
#include "host/model/fitted.hpp"
#include "host/model/likelihood.hpp"

namespace cumix {

/// Standard errors for a problem with indexed factors, whose information is too large to form. The coefficients that
/// are not levels get their covariance from it all the same, by conjugate gradients. Levels get the errors that the
/// M-step's weights imply: always if they are random, and otherwise where those are exact enough.
void add_indexed_errors(Likelihood& data, const Vector& theta, const Options& options, Fitted& fitted);

}  // namespace cumix
