#pragma once

#include "cumix/options.hpp"
#include "cumix/summary.hpp"
#include "host/solvers/ascent.hpp"

namespace cumix {

struct SearchResult {
  Ascent best;  ///< Finished on all rows, and not collapsed.
  SearchReport report;
  std::vector<PathRow> path;
  bool settled = true;  ///< Whether the choice of smoothness converged.
};

/// What is known before a search.
struct Hints {
  /// The only start, unless the options ask for more. If the Layout has `given` slots, they make one instead.
  std::optional<Vector> start;
  const Problem* smaller = nullptr;  ///< The same model with one component less, and its maximum.
  Vector smaller_theta;
  bool rough = false;  ///< The fit need climb no further than a comparison of models can tell.
};

/// How many starts suit a sample of so many rows.
int default_starts(const Problem& problem, int rows);

/// Looks for the highest valid maximum; docs/solver.md describes how. Throws NoFitError if it finds none.
SearchResult search(Likelihood& data, const Options& options, Hints hints = {});

}  // namespace cumix
