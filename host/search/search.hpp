#pragma once

#include "cumix/options.hpp"
#include "cumix/summary.hpp"
#include "host/solvers/ascent.hpp"

namespace cumix {

struct SearchResult {
  Ascent best;  ///< Finished on all rows, and not collapsed.
  SearchReport report;
};

/// Looks for the highest valid maximum; docs/solver.md describes how. Throws NoFitError if it finds none.
SearchResult search(Objective& data, const Options& options);

}  // namespace cumix
