#pragma once

#include "host/search/search.hpp"

namespace cumix {

/// The counterpart of `search` for a mini-batch solver; docs/training.md describes it. `validation` is null, or
/// Options::validation, stored as the data is. No strength of the problem may be relative. Throws NoFitError if it
/// finds no valid fit.
SearchResult train(Likelihood& data, const Options& options, const Hints& hints, const Engine* validation);

}  // namespace cumix
