#pragma once

#include <span>
#include <string>

#include "host/formula/compile.hpp"

namespace cumix::formula {

/// The first half of compiling: which rows are fitted, and the levels of text in them. Fills in all but the sums, and
/// of the design its variables and weight. `names` are distinct columns, and include `weights` unless that is empty.
CompiledDesign select_rows(const Table& table, std::span<const std::string> names, const std::string& weights,
                           int threads);

}  // namespace cumix::formula
