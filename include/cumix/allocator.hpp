#pragma once

#include <cstddef>

#include "cumix/export.h"

namespace cumix {

/// Lends GPU memory to cumix in place of cudaMalloc, as from the caller's own pool. `stream` is a cudaStream_t, and
/// `gpu` is the current device during both calls. Calls of cumix that run at the same time use it at the same time.
class CUMIX_API Allocator {
 public:
  virtual ~Allocator() = default;

  /// Returns memory that is aligned to 256 bytes and ready for work on the stream, or null if there is none.
  virtual void* allocate(std::size_t bytes, int gpu, void* stream) = 0;

  /// The work that used the memory has ended.
  virtual void deallocate(void* memory, std::size_t bytes, int gpu, void* stream) noexcept = 0;
};

}  // namespace cumix
