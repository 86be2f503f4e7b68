#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace cumix {

class Table;

/// A table of numbers and text. Copies are cheap.
class Data {
 public:
  /// An empty table in memory.
  Data();

  /// A CSV file, or "-" for standard input. It is read when it is used, and then only the columns that are needed.
  static Data from_csv(std::filesystem::path path);

  /// Adds a column to a table in memory. NaN and the empty string are missing values. Throws InputError if the name is
  /// taken, if the length is not that of the other columns, or if the data is a file.
  Data& add_numbers(std::string name, std::vector<double> values);
  Data& add_text(std::string name, const std::vector<std::string>& values);

 private:
  friend struct DataAccess;
  Table& own_table();

  std::filesystem::path path_;
  std::shared_ptr<Table> table_;  ///< Null for a file.
};

}  // namespace cumix
