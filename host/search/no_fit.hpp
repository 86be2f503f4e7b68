#pragma once

#include <optional>
#include <string>

#include "host/solvers/ascent.hpp"

namespace cumix {

/// The message of a search that found nothing. `failure` is the highest ascent that collapsed, if any did.
std::string why_no_fit(const Problem& problem, const std::optional<Ascent>& failure, int starts);

}  // namespace cumix
