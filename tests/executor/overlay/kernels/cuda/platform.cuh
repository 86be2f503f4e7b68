#pragma once

#include <cstring>
#include <tuple>

#include "kernels/cuda/context.hpp"
#include "tests/executor/executor.hpp"

// Takes the place of kernels/cuda/platform.cuh, and supplies what nvcc has built in.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

#undef __global__
#undef __device__
#undef __grid_constant__
#undef __launch_bounds__
#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(...)
#define __CUDA_ARCH_LIST__ 900
#define CUMIX_ROLLED

namespace cumix::cuda {

inline constexpr const uint3& threadIdx = executor::position.thread;
inline constexpr const uint3& blockIdx = executor::position.block;
inline constexpr const dim3& blockDim = executor::position.block_size;
inline constexpr const dim3& gridDim = executor::position.grid_size;

inline void __syncwarp() { executor::warp_barrier(); }
inline void __syncthreads() { executor::block_barrier(); }

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  static_assert(sizeof(std::tuple<Parameters...>) <= 4096, "a kernel's parameters may take 4 KB");
  static_assert((std::is_trivially_copyable_v<Parameters> && ...), "a kernel's parameters are copied as bytes");
  executor::queue_kernel(reinterpret_cast<const void*>(kernel), grid.blocks, grid.threads, grid.shared_bytes,
                         grid.stream, [=] { kernel(arguments...); });
  check(cudaGetLastError(), "launching a kernel");
}

template <class T>
T* shared_memory() {
  return static_cast<T*>(executor::position.shared_memory);
}

inline void start_copy_if(bool wanted, void* shared, const void* global) {
  if (wanted) {
    executor::start_copy(shared, global, 16);
  }
}

inline void finish_copies() { executor::finish_copies(); }

template <class Real>
inline constexpr bool has_tensor_cores = false;

}  // namespace cumix::cuda
