#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "cumix/data.hpp"

namespace cumix {

/// A result with columns of numbers and of text.
struct CUMIX_API Frame {
  struct Column {
    std::string name;
    std::vector<double> values;       ///< NaN is a missing value.
    std::vector<std::string> levels;  ///< If there are any, the column is text and its values index them.
  };

  std::int64_t rows = 0;
  std::vector<Column> columns;
  std::vector<std::string> warnings;

  /// Throws InputError if there is no such column.
  [[nodiscard]] const Column& operator[](std::string_view name) const;

  /// A copy to fit or predict.
  [[nodiscard]] Data data() const;

  /// With a header. Numbers read back exactly, and NaN is an empty cell.
  void write_csv(std::ostream& out, int threads = 0) const;
};

}  // namespace cumix
