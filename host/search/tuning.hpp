#pragma once

#include <functional>

#include "host/search/search.hpp"

namespace cumix {

/// `search`, or what a solver has in its place.
using Finder = std::function<SearchResult(const Options& options, Hints hints)>;

/// Runs the finder on a problem that may have penalties. The default solver first finds the strengths that are not
/// given, on `tuning_rows`. They and the degrees of freedom are left in the problem. docs/penalties.md describes how.
SearchResult find_and_tune(Problem& problem, Likelihood& data, Likelihood& tuning_rows, const Options& options,
                           Hints hints, const Finder& find);

}  // namespace cumix
