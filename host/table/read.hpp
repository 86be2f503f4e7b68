#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cumix/text_format.hpp"
#include "host/table/table.hpp"

// From files to a table. "-" is standard input. docs/data.md gives the forms that it takes. All throw InputError.

namespace cumix {

struct ReadOptions {
  /// Only these are parsed and stored, if the file has them. By default every column that has a name.
  std::optional<std::vector<std::string>> columns;
  std::vector<std::string> text_columns;  ///< Read as text whatever they look like.
  int threads = 1;
  /// In a file of one column, a blank line is a row with a missing value. That keeps predictions aligned with their
  /// rows.
  bool blank_rows = false;
  std::size_t block_bytes = 0;  ///< How much of the file a thread takes at a time; 0 suits it to the file's width.
  TextFormat format = {};
};

/// The rows of all the files, with the columns of the first. Each rank reads only its share.
Table read_table(std::span<const std::filesystem::path> paths, const ReadOptions& options = {},
                 Ranks& ranks = Ranks::alone());

/// The same rows as one table after another, each of bounded size. A column that is not among the `text_columns` may be
/// of another kind in each.
void read_in_parts(std::span<const std::filesystem::path> paths, const ReadOptions& options,
                   const std::function<void(const Table&)>& visit);

}  // namespace cumix
