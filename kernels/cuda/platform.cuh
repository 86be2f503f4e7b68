#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "kernels/cuda/context.hpp"

// All syntax that only nvcc accepts. The test executor replaces this header, and compiles the rest as plain C++.

/// Keeps the next loop rolled.
#define CUMIX_ROLLED _Pragma("unroll 1")

namespace cumix::cuda {

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  kernel<<<grid.blocks, grid.threads, grid.shared_bytes, grid.stream>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

/// The block's Grid::shared_bytes, aligned to 16.
template <class T>
__device__ __forceinline__ T* shared_memory() {
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  return reinterpret_cast<T*>(shared_bytes);
}

/// Starts to copy 16 aligned bytes from global to shared memory. Before sm_80 the copy is an ordinary one.
/// The condition is a predicate here, because the compiler would branch around each copy.
__device__ __forceinline__ void start_copy_if(bool wanted, void* shared, const void* global) {
#if __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  asm volatile("{ .reg .pred wanted; setp.ne.b32 wanted, %2, 0; @wanted cp.async.cg.shared.global [%0], [%1], 16; }"
               :
               : "r"(to), "l"(__cvta_generic_to_global(global)), "r"(static_cast<int>(wanted))
               : "memory");
#else
  if (wanted) {
    *static_cast<int4*>(shared) = *static_cast<const int4*>(global);
  }
#endif
}

/// Waits for the copies that this thread started. Other threads see them after a barrier.
__device__ __forceinline__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace cumix::cuda
