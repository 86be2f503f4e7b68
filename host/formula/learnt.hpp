#pragma once

#include <vector>

#include "host/formula/evaluator.hpp"

// The functions that learn from the fitted rows. What they learn becomes constants of the row program.

namespace cumix::formula {

/// In the order of the function's parameters; null where one is not given. The first is always given.
using Arguments = std::vector<const Node*>;

/// R's labels of numeric levels, unless 15 digits would give two of them the same one.
std::vector<std::string> level_labels(const std::vector<double>& levels);

/// The operand as a factor, with no check that new data keeps to its levels.
Value factor_of(const Evaluator& evaluator, const Node& call, const Node& operand);

Value make_factor(const Evaluator& evaluator, const Node& call, const Arguments& arguments);
Value make_scale(const Evaluator& evaluator, const Node& call, const Arguments& arguments);
Value make_poly(const Evaluator& evaluator, const Node& call, const Arguments& arguments);

}  // namespace cumix::formula
