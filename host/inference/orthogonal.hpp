#pragma once

#include "host/model/likelihood.hpp"

namespace cumix {

/// A network can take over any term whose variables are among its inputs, so the fit leaves such a term's coefficients
/// open. This is theta with the projection of the networks' outputs on those terms added to them. It is to be reported,
/// and no longer goes with the networks' weights.
Vector orthogonalised(const Likelihood& data, Vector theta);

}  // namespace cumix
