#pragma once

#include <cstddef>
#include <functional>

#include "kernels/portable.hpp"

namespace cumix {

/// The cores that this thread may use. OMP_NUM_THREADS, which clusters and joblib set, can lower it.
int available_threads();

/// Calls action(index, member) for each index under `count`, on up to `members` threads. The caller's is member 0, and
/// it waits only for work that another has begun. Within an action, this runs on one thread. Rethrows an exception from
/// any action, after which some may not have run.
void share_out(Row count, int members, const std::function<void(Row index, int member)>& action);

/// Calls action(0) to action(count - 1), on several threads if each takes about `operations` and that is worth it.
void for_each_index(std::size_t count, double operations, int threads, const std::function<void(std::size_t)>& action);

}  // namespace cumix
