#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/portable.hpp"

namespace cumix {

/// Which of all rows a rank holds, in ascending order: a run, or else a list.
struct Share {
  Row first = 0;
  Row count = 0;
  std::vector<Row> listed = {};

  [[nodiscard]] Row row(Row local) const { return listed.empty() ? first + local : listed[local]; }

  /// How many of its rows come before this one.
  [[nodiscard]] Row below(Row row) const {
    return listed.empty() ? std::clamp<Row>(row - first, 0, count)
                          : std::ranges::lower_bound(listed, row) - listed.begin();
  }

  [[nodiscard]] std::optional<Row> find(Row wanted) const {
    const Row local = below(wanted);
    return local < count && row(local) == wanted ? std::optional(local) : std::nullopt;
  }
};

}  // namespace cumix
