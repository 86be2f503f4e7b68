#pragma once

#include <memory>

#include "cumix/data.hpp"
#include "host/model/device.hpp"
#include "host/table/csv.hpp"

namespace cumix {

struct DataAccess {
  /// The columns that the options name. If one of them is on a GPU, the whole table is.
  static std::shared_ptr<const Table> table(const Data& data, const CsvOptions& options, const Hardware& hardware);
};

}  // namespace cumix
