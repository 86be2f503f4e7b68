#pragma once

#include "cumix/options.hpp"
#include "host/model/objective.hpp"

namespace cumix {

/// The log-likelihood of each fold under a refit to the others, summed. Folds hold whole groups, and depend only on the
/// seed, so that models of the same rows get the same ones.
double cross_validated_loglik(Objective& data, const Vector& theta, const Options& options);

}  // namespace cumix
