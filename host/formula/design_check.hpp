#pragma once

#include "host/formula/design.hpp"

namespace cumix {

/// Throws InputError unless the design is safe to run, which one from a damaged model file may not be.
void validate(const Design& design);

/// The most values that an expression has on the stack; negative unless it is well formed and leaves exactly one.
int stack_depth(const Expression& expression);

}  // namespace cumix
