#pragma once

#include <vector>

#include "cumix/description.hpp"

namespace cumix {

/// The covariate density of a description, as further responses.
struct CovariateResponses {
  std::vector<Response> responses;
  bool plain_last = false;  ///< The last has all the columns that name no family. They may be numbers or factors.
};

/// Throws InputError.
CovariateResponses covariate_responses(const Description& description);

struct Structure;

/// Throws InputError if a cluster-weighted structure, with its design, would not be a joint density.
void check_covariates(const Structure& structure);

}  // namespace cumix
