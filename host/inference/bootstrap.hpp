#pragma once

#include "cumix/options.hpp"
#include "host/model/fitted.hpp"
#include "host/model/likelihood.hpp"

namespace cumix {

/// Resamples the rows, or whole groups, and refits from theta. Replaces the fit's covariance and errors by those of the
/// replicates, and its intervals by their percentiles. A coefficient that had no error gets none.
void add_bootstrap_errors(Likelihood& data, const Vector& theta, const Options& options, Fitted& fitted);

/// A replicate's theta with its components renumbered so that each is closest to the same one of the fit.
Vector align_labels(const Problem& problem, const Vector& replicate, const Vector& fit,
                    std::span<const double> precisions);

}  // namespace cumix
