#pragma once

#include "host/search/search.hpp"
#include "host/training/descent.hpp"
#include "host/training/held_out.hpp"

namespace cumix {

void announce_epoch(const Problem& problem, const Regimen& regimen, int epoch);

/// A descent that had finite losses, as the result of a search. It has no health and no shortfall.
SearchResult outcome_of(Likelihood& data, const Split& split, const TrainingRequest& request, const Regimen& regimen,
                        Descent descent, SearchReport report);

}  // namespace cumix
