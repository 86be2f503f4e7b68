#pragma once

#include <vector>

#include "cumix/options.hpp"
#include "host/model/likelihood.hpp"

namespace cumix {

struct CrossValidation {
  const Problem* problem = nullptr;
  std::vector<Vector> thetas;  ///< By fold; empty if some fold has no valid fit.
  /// That of each fold under the fit to the others, summed. The lowest double if a fold has no fit, or is impossible.
  double loglik = 0;
};

/// Folds hold whole groups, and depend only on the seed, so that models of the same rows get the same ones. Each is
/// fitted from starts that have not seen it, among them splits of `smaller` if that has one component less.
CrossValidation cross_validate(Likelihood& data, const CrossValidation& smaller, const Options& options);

}  // namespace cumix
