#pragma once

#include <cstdint>
#include <string>
#include <vector>

// A file whose columns have types. The Arrow module implements this, so it uses nothing else of the library.

namespace cumix {

/// One column of a batch: numbers with NaN for a missing one, or else words with "" for one.
struct BatchColumn {
  std::vector<double> numbers;
  std::vector<std::string> words;
};

/// Throws std::runtime_error with the cause alone.
class ColumnFile {
 public:
  struct Wanted {
    int field = 0;
    bool exact = false;  ///< Whole numbers and Booleans come as words, which lose no digits.
  };

  virtual ~ColumnFile() = default;

  /// Goes to the first of the pieces before `end`. The fields ascend, and have no `unread_types`.
  virtual void begin(std::int64_t first, std::int64_t end, const std::vector<Wanted>& wanted) = 0;

  /// Fills a column for each wanted field, and returns their length: 0 at the end.
  virtual std::int64_t next(std::vector<BatchColumn>& columns) = 0;

  std::vector<std::string> fields;
  std::vector<std::string> unread_types;  ///< By field: the name of its type, if that is neither numbers nor text.
  std::int64_t pieces = 0;                ///< Runs of rows that can each be read alone.
};

/// The functions `cumix_open_parquet` and `cumix_open_arrow` of the Arrow module.
using OpenColumnFile = ColumnFile*(const char* path);

}  // namespace cumix
