#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cumix {

/// Of UTF-8 text.
std::size_t characters(std::string_view text);

/// Text with control characters written as escapes, so that a level or a name cannot command a terminal.
std::string printable(std::string_view text);

/// Rows of cells in aligned columns. The first `left_columns` are flush left, and the rest flush right.
std::string grid(const std::vector<std::vector<std::string>>& rows, std::size_t left_columns);

}  // namespace cumix
