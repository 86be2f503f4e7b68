#pragma once

#include <vector>

#include "host/formula/evaluator.hpp"

namespace cumix::formula {

/// The blocks of `s()`, `te()` or `ti()`: one, or one for each level of a factor `by`.
std::vector<PenalisedBlock> code_smooth(const Evaluator& evaluator, const Node& call);

}  // namespace cumix::formula
