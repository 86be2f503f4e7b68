#include "host/report/grid.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cumix {

std::size_t characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

std::string printable(std::string_view text) {
  std::string result;
  for (const unsigned char byte : text) {
    result += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, static_cast<char>(byte));
  }
  return result;
}

std::string grid(const std::vector<std::vector<std::string>>& rows, std::size_t left_columns) {
  std::vector<std::size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t j = 0; j < row.size(); ++j) {
      widths[j] = std::max(widths[j], characters(printable(row[j])));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t j = 0; j < row.size(); ++j) {
      const std::string cell = printable(row[j]);
      const std::string padding(widths[j] - characters(cell), ' ');
      text.append("  ").append(j < left_columns ? cell : padding).append(j < left_columns ? padding : cell);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace cumix
