#pragma once

#include <vector>

#include "host/formula/evaluator.hpp"

// The functions that learn from the fitted rows. What they learn becomes constants of the row program.

namespace cumix::formula {

/// In the order of the function's parameters; null where one is not given. The first is always given.
using Arguments = std::vector<const Node*>;

Value make_factor(const Evaluator& evaluator, const Node& call, const Arguments& arguments);
Value make_scale(const Evaluator& evaluator, const Node& call, const Arguments& arguments);
Value make_poly(const Evaluator& evaluator, const Node& call, const Arguments& arguments);

}  // namespace cumix::formula
