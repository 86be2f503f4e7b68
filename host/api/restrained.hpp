#pragma once

#include <optional>

#include "host/api/found.hpp"

namespace cumix {

/// For a mixture whose starts have all collapsed. A scale with covariates can shrink on any few rows, so on little data
/// the likelihood may have no sound maximum. This fits the same coefficients with a ridge on the scales' slopes, and
/// failing that with one scale for all components, and warns of it. None if no scale has slopes, or if ties are the
/// cause.
std::optional<Found> find_with_restrained_scales(const Loaded& loaded, int components, const Options& options);

}  // namespace cumix
