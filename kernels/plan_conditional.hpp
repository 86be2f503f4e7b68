#pragma once

#include <span>

#include "kernels/plan.hpp"

namespace cumix {

/// As plan_outputs, but given the responses from number `first_given` on. Their densities multiply the mixing weights,
/// and every output is of the mixture of the other responses with those weights. The layout has no groups.
PassPlan plan_conditional_outputs(const Layout& layout, std::span<const Output> outputs, int first_given);

}  // namespace cumix
