#pragma once

#include <span>
#include <vector>

#include "kernels/rows/scan.hpp"

namespace cumix::formula {

/// For each of `columns`, which index `sums`: whether the earlier ones, and the intercept if there is one, determine
/// it. `sums` has correlations.
std::vector<bool> find_aliased(const ColumnSums& sums, std::span<const int> columns, bool intercept);

}  // namespace cumix::formula
