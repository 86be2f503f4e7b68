#pragma once

#include "host/formula/syntax.hpp"

namespace cumix::formula {

class Evaluator;
struct Value;

/// Throws InputError unless formulas can call the function that `call` names.
void require_known_function(const Formula& formula, const Node& call);

Value call_function(const Evaluator& evaluator, const Node& call);

}  // namespace cumix::formula
