#pragma once

#include <vector>

#include "host/solvers/ascent.hpp"

namespace cumix {

/// Chooses by BIC one level for all the lassos, or else all the ridges, that have no lambda of their own. The path runs
/// both ways from the present strengths, at whose maximum the ascent is, each fit starting from its neighbour. Leaves
/// the problem and the ascent at the best, and returns the fits from the strongest penalty down.
std::vector<PathRow> follow_path(Problem& problem, Likelihood& data, Ascent& ascent, AscentSettings settings,
                                 bool lassos);

/// BIC, with the effective degrees of freedom, and the charge for components that may describe chance. Where lassos
/// have more slopes than there are rows, it is the extended BIC of Chen and Chen (2008), with gamma 1/2.
double ranking_bic(const Likelihood& data, const Ascent& ascent);

}  // namespace cumix
