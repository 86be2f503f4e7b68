#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/table/table.hpp"

namespace cumix {

struct CsvOptions {
  /// Only these are parsed and stored, if the file has them. By default every column that has a name.
  std::optional<std::vector<std::string>> columns;
  std::vector<std::string> text_columns;  ///< Read as text whatever they look like.
  int threads = 1;
  /// In a file of one column, a blank line is a row with a missing value. That keeps predictions aligned with their
  /// rows.
  bool blank_rows = false;
  std::size_t block_bytes = 0;  ///< How much of the file a thread takes at a time; 0 suits it to the file's width.
};

/// Reads a table with a header from a file or a pipe; "-" is standard input. docs/data.md gives the forms that it
/// takes. Throws InputError.
Table read_csv(const std::filesystem::path& path, const CsvOptions& options = {});

/// `text` as one field of a comma-separated line: in quotes if it would not be read back without them.
std::string csv_field(std::string_view text);

}  // namespace cumix
