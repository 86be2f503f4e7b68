#pragma once

#include <span>
#include <string>

#include "host/formula/compile.hpp"

namespace cumix::formula {

/// The first half of compiling: which rows are fitted, and the levels of text in them. Fills in all but the sums, and
/// of the design its variables and weight. `names` are distinct columns, and include the weights if there are any.
CompiledDesign select_rows(const Table& table, std::span<const std::string> names, const DesignRequest& request,
                           int threads);

}  // namespace cumix::formula
