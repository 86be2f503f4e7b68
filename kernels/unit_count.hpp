#pragma once

#include <iterator>
#include <span>

#include "kernels/engine.hpp"

namespace cumix {

/// The number of groups, or else of rows. `group_starts` is as Engine::group_starts.
inline Row unit_count(Row rows, std::span<const Row> group_starts) {
  return group_starts.empty() ? rows : std::ssize(group_starts) - 1;
}

inline Row unit_count(const Engine& engine) { return unit_count(engine.rows(), engine.group_starts()); }

}  // namespace cumix
