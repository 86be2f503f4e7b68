#pragma once

#include <cstdint>
#include <span>

#include "host/model/likelihood.hpp"

namespace cumix {

enum class Suppleness : std::uint8_t { stiff, supple };

/// The given strengths, and for the others relative ones that suit a search. They are the same in all components.
Strengths starting_strengths(const Problem& problem, const Weighting& weighting, Suppleness way);

/// The problem's strengths, none of them relative any more. `weights` is as for a Penaliser.
Strengths absolute_strengths(const Problem& problem, std::span<const double> weights);

/// The problem's strengths for a new search, whose components may come in any order: relative, and for each term the
/// weakest that it has in any component.
Strengths pooled_strengths(const Problem& problem, std::span<const double> weights);

}  // namespace cumix
