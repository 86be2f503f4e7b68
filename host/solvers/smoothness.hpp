#pragma once

#include "host/solvers/ascent.hpp"

namespace cumix {

/// Chooses the strengths of smooths and random effects, by Fellner and Schall's rule or to meet their given df, and
/// moves the ascent to the maximum that goes with them. It starts at a maximum. Returns whether they settled; if not,
/// the problem and the ascent are left at the last valid pair.
bool choose_smoothness(Problem& problem, Likelihood& data, Ascent& ascent, AscentSettings settings);

}  // namespace cumix
