#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "host/model/host_draws.hpp"
#include "kernels/plan.hpp"

// Means, variances and scores that do not exist because a tail is too heavy. A pass writes NaN for them, as it does for
// an overflow, which is an error.

namespace cumix {

/// One for each row, or empty if none is set.
using RowMarks = std::vector<bool>;

/// The rows in which the output is NaN because it does not exist.
RowMarks find_undefined(const ModelLayout& layout, const Output& output, std::span<const double> values,
                        const OutputWriter& write);

/// Such as "family student_t has no mean when df is 1 or less", and what to ask for instead.
std::string why_undefined(const ModelLayout& layout, const Output& output);

}  // namespace cumix
