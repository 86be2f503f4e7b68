#pragma once

#include <deque>
#include <filesystem>
#include <memory>

#include "host/table/csv_block.hpp"
#include "host/table/read.hpp"

namespace cumix {

/// A run of a file, as shares of its length.
struct Portion {
  double from = 0;
  double to = 1;
};

/// One open file of any format, which gives its rows in blocks. Everything here throws InputError.
class TableFile {
 public:
  virtual ~TableFile() = default;

  /// Whether a portion can be read without the rest.
  [[nodiscard]] virtual bool divisible() const = 0;

  /// Goes to the start of a portion. `uses` has one entry for each field.
  virtual void begin(Portion portion, const std::vector<csv::Use>& uses) = 0;

  /// Appends blocks until they have about so many rows, or one has a fault. Returns whether the portion has ended.
  virtual bool read(Row rows, const ReadOptions& options, std::deque<csv::Block>& blocks) = 0;

  std::string name;
  std::vector<std::string> fields;
  std::vector<std::string> refusals;  ///< Empty, or by field: why it cannot be read, if so. Its cells are then missing.
  char decimal = '.';
  Row header_line = 0;  ///< 0 in a format that has no lines.
  Row first_line = 1;   ///< The number of the first after the header.
};

std::unique_ptr<TableFile> open_csv(const std::filesystem::path& path, const TextFormat& format);

/// By its ending: whether it is a NumPy, Parquet or Arrow file.
bool has_typed_columns(const std::filesystem::path& path);
std::unique_ptr<TableFile> open_typed(const std::filesystem::path& path);

}  // namespace cumix
