#include "kernels/parallel.hpp"

#include <exception>

namespace cumix {

void for_each_index(std::size_t count, double operations, int threads, const std::function<void(std::size_t)>& action) {
  if (threads == 1 || count < 2 || static_cast<double>(count) * operations < 40'000) {
    for (std::size_t index = 0; index < count; ++index) {
      action(index);
    }
    return;
  }
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t index = 0; index < count; ++index) {
    try {
      action(index);
    } catch (...) {
#pragma omp critical(cumix_failure)
      failure = std::current_exception();
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace cumix
