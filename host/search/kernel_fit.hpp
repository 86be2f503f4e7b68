#pragma once

#include "host/search/search.hpp"

namespace cumix {

/// Fits a problem with kernel terms, from the fit of its skeleton; docs/kernels.md describes how. The windows, degrees
/// of freedom and standard errors of those terms are left in the problem. Throws NoFitError.
SearchResult fit_kernel_terms(Problem& problem, const Problem& skeleton, SearchResult start, Likelihood& data,
                              const Options& options);

}  // namespace cumix
