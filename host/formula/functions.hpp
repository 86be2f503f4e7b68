#pragma once

#include <string_view>
#include "host/formula/syntax.hpp"

namespace cumix::formula {

class Evaluator;
struct Value;

bool is_function_name(std::string_view name);

/// Throws InputError unless formulas can call the function that `call` names. Its advice knows of the networks.
void require_known_function(const Formula& formula, const Node& call, std::span<const std::string> networks);

Value call_function(const Evaluator& evaluator, const Node& call);

}  // namespace cumix::formula
