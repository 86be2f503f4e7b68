#pragma once

#include <cstddef>
#include <functional>

namespace cumix {

/// Calls action(0) to action(count - 1), on several threads if each takes about `operations` and that is worth it.
/// Rethrows an exception from any of them.
void for_each_index(std::size_t count, double operations, int threads, const std::function<void(std::size_t)>& action);

}  // namespace cumix
