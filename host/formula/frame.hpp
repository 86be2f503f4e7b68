#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "host/formula/compile.hpp"

namespace cumix::formula {

/// How formulas read a column. Each use allows less than the next.
enum class Use : std::uint8_t { random, factor, any };

/// The first half of compiling: which rows are fitted, and the levels of text in them. Fills in all but the sums, and
/// of the design its variables and weight. `names` are distinct columns, and include the weights if there are any.
CompiledDesign select_rows(const Table& table, std::span<const std::string> names,
                           const std::map<std::string, Use>& uses, const DesignRequest& request, int threads);

}  // namespace cumix::formula
