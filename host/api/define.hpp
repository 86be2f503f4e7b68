#pragma once

#include "cumix/data.hpp"
#include "host/model/fitted.hpp"
#include "host/model/problem.hpp"

// Models whose coefficients are given, not fitted.

namespace cumix {

/// The coefficients are in the order of the Layout, on the user's scale.
Fitted given_model(const Description& description, const Problem& problem, Vector coefficients);

/// As cumix::define.
Fitted defined_model(const Description& description, const std::vector<std::string>& values, const Data* covariates);

}  // namespace cumix
