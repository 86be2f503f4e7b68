#pragma once

#include "host/solvers/ascent.hpp"

namespace cumix {

/// Takes an ascent from a point near a maximum to the maximum of the exact likelihood, and renews its health.
///
/// Whatever the method, it has converged only if the observed information says so, unless the model is too large to
/// have one. A newton ascent may bring its first metric. CEM and SEM
/// seek no maximum of the likelihood, and are only run to their end.
void finish(Ascent& ascent, Likelihood& objective, AscentSettings settings);

}  // namespace cumix
