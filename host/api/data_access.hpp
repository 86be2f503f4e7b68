#pragma once

#include <memory>

#include "cumix/data.hpp"
#include "host/model/device.hpp"
#include "host/table/read.hpp"

namespace cumix {

struct DataAccess {
  /// The columns that the options name. If one of them is on a GPU, the whole table is.
  static std::shared_ptr<const Table> table(const Data& data, const ReadOptions& options, const Hardware& hardware);

  static const std::vector<std::filesystem::path>& paths(const Data& data) { return data.paths_; }

  /// Files come as in read_in_parts, and columns in memory as one table.
  static void each_part(const Data& data, const ReadOptions& options, const Hardware& hardware,
                        const std::function<void(const Table&)>& visit);
};

}  // namespace cumix
