#pragma once

#include "cumix/description.hpp"
#include "cumix/options.hpp"
#include "host/formula/design.hpp"

// What a model with a network is trained with, where nothing else is asked for. docs/networks.md lists it.

namespace cumix {

/// The options as they are, unless the description has a network. Throws InputError for those that cannot serve one.
Options suit_networks(const Description& description, Options options);

/// Fills in the dropout and the decay, for so many rows.
void complete_networks(Design& design, double rows);

}  // namespace cumix
