#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "host/search/partition.hpp"
#include "host/search/sketch.hpp"

namespace cumix {

/// Starts number `first` to `first + count - 1`. Each depends only on the sample, the seed and its number,
/// which also picks the kind of partition unless that is given.
std::vector<Vector> make_starts(const Sketcher& sketcher, std::uint64_t seed, int first, int count,
                                SmallGroups small = SmallGroups::filled_up, std::optional<int> kind = std::nullopt);

/// Starts that differ from a fit in two or three components, numbered likewise. Each merges one component into the
/// others, which leaves a fit with K - 1, and uses it again: to split another, or for the rows that fit worst.
std::vector<Vector> make_moves(const Sketcher& sketcher, const Vector& theta, std::uint64_t seed, int first, int count,
                               std::optional<int> spare = std::nullopt);

/// Starts close to a fit whose scales have covariates, for the neighbouring maxima that differ in a few rows.
std::vector<Vector> make_nudges(const Sketcher& sketcher, const Vector& theta, std::uint64_t seed, int first,
                                int count);

/// A fit with one component less, as a theta of the problem. The last before the point masses has no weight.
Vector with_spare_component(const Problem& problem, const Problem& smaller, const Vector& theta);

/// Starts made from a fit with one component less, by splitting one of its components or taking its worst rows.
std::vector<Vector> make_splits(const Sketcher& sketcher, const Problem& smaller, const Vector& theta,
                                std::uint64_t seed, int count);

/// A start with each component sketched on the rows where the Layout's `given` slots favour it.
Vector start_from_shares(const Sketcher& sketcher);

}  // namespace cumix
