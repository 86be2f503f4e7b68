#pragma once

#include "host/api/loaded.hpp"
#include "host/model/fitted.hpp"
#include "host/search/search.hpp"

namespace cumix {

bool has_start(const Options& options);

/// Freezes the components that the options name, and returns the saved model as the start if it has them all. Throws
/// InputError if it does not suit the problem.
Hints start_from_model(Problem& problem, const Fitted& saved, const Options& options);

}  // namespace cumix
