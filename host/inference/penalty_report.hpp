#pragma once

#include "host/model/fitted.hpp"
#include "host/model/likelihood.hpp"

namespace cumix {

/// Adds each penalised term's strength and degrees of freedom to the summary, and the partial effects of smooths and
/// random effects to the fit. Their bands come from its covariance and errors, which must be final.
void add_penalties(Likelihood& data, const Vector& theta, Fitted& fitted);

}  // namespace cumix
