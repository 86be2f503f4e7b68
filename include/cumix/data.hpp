#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cumix/array.hpp"
#include "cumix/export.h"

namespace cumix {

/// One variable, read where it is. NaN is a missing number.
struct Column {
  Array array;  ///< Of one column.
  /// If there are levels, the variable is text: a cell is the index of its level, or negative if it is missing. So is
  /// an empty level. Their order does not matter.
  std::optional<std::vector<std::string>> levels;
  /// The levels are categories whatever they look like. Otherwise text that looks like numbers gone wrong is refused.
  bool categorical = true;
  std::shared_ptr<const void> owner;  ///< Held for as long as the cells are needed; or null.
  /// For a column on demand that cannot be read: the reason. Its array then has only its number of rows. That is an
  /// error only if the column is used, which `y ~ . - x` does not do to x.
  std::string refusal;
};

/// A table of numbers and text: a file, or columns on the host or on one GPU. Copies share the cells.
///
/// Memory that is lent must stay as it is during each call that is given the data, and no longer: a Model or an
/// Objective keeps no pointer to it. Adding throws InputError if the name is taken, if the length is not that of the
/// other columns, or if the data is a file.
class CUMIX_API Data {
 public:
  /// A CSV file, or "-" for standard input. It is read when it is used, and then only the columns that are needed.
  /// A name that ends in .npy, .parquet, .pq, .arrow or .feather is of that format, and CSV may be compressed with
  /// gzip.
  static Data from_csv(std::filesystem::path path);
  /// Such files as one table, with the columns of the first.
  static Data from_files(std::vector<std::filesystem::path> paths);

  // These keep the values. NaN and the empty string are missing.
  Data& add_numbers(std::string name, std::vector<double> values);
  Data& add_text(std::string name, const std::vector<std::string>& values);

  // These borrow the cells.
  Data& add(std::string name, Column column);
  /// With a name for each of its columns.
  Data& add_array(const std::vector<std::string>& names, const Array& array);

  /// `supply` is called, on the caller's thread, by each call that needs the column, and by no other. Only then
  /// are its name and length checked.
  Data& add_on_demand(std::string name, std::function<Column()> supply);

 private:
  friend struct DataAccess;

  struct Entry {
    std::string name;
    std::function<Column()> supply;
  };

  void check_new(const std::string& name) const;

  std::vector<std::filesystem::path> paths_;
  std::vector<Entry> entries_;
  std::optional<std::int64_t> rows_;  ///< Of the columns that are not on demand.
};

}  // namespace cumix
