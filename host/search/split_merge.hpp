#pragma once

#include <functional>

#include "host/search/sketch.hpp"
#include "host/solvers/ascent.hpp"

// Ranked splits and merges, after Ueda, Nakano, Ghahramani and Hinton (2000). Each function tries the five best moves
// from a fit, in order, until `accept` takes one. It gets starts in which the moved components have been fitted with
// the others frozen.

namespace cumix {

using MoveJudge = std::function<bool(std::vector<Vector> starts)>;

/// Merges two components and splits another. Returns whether a move was accepted, as do the others.
bool try_exchanges(const Sketcher& sketcher, const Vector& theta, std::uint64_t seed, const MoveJudge& accept);

/// From a fit with one component less.
bool try_splits(const Sketcher& sketcher, const Problem& smaller, const Vector& theta, std::uint64_t seed,
                const MoveJudge& accept);

/// To a model with one component less, on a sample of its own.
bool try_merges(const Sketcher& sketcher, const Vector& theta, Likelihood& smaller, const MoveJudge& accept);

}  // namespace cumix
