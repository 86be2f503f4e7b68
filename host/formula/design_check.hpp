#pragma once

#include "host/formula/design.hpp"

namespace cumix {

/// Throws InputError unless the design is safe to run, which one from a damaged model file may not be.
void validate(const Design& design);

}  // namespace cumix
