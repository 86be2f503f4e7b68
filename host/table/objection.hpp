#pragma once

#include <string>
#include <string_view>

#include "host/table/table.hpp"

// Tells a column of labels from a column of numbers that some cells have turned into text.

namespace cumix {

/// The message for a cell that should have been a number.
std::string not_a_number(const std::string& place, const std::string& column, std::string_view cell);

/// Table::Column::objection for a text column. It is empty unless numbers, in any notation, are at least half of the
/// cells or more than half of the distinct values.
std::string objection_to_text(const Table::Contents& contents, std::size_t column, Ranks& ranks);

}  // namespace cumix
