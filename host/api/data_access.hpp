#pragma once

#include <memory>

#include "cumix/data.hpp"
#include "host/table/csv.hpp"

namespace cumix {

struct DataAccess {
  /// The table in memory, or the file read with these options.
  static std::shared_ptr<const Table> table(const Data& data, const CsvOptions& options);
};

}  // namespace cumix
