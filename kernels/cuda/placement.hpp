#pragma once

#include <memory>

#include "cumix/allocator.hpp"

namespace cumix::cuda {

/// A GPU, and what the caller lends for the work on it.
struct Placement {
  int device = 0;
  void* stream = nullptr;                ///< If null, cumix makes its own.
  std::shared_ptr<Allocator> allocator;  ///< If null, cudaMalloc.
};

}  // namespace cumix::cuda
