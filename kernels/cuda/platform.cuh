#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <type_traits>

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

/// Whether add_on_tensor_cores takes this type. For floats they would round the factors.
template <class Real>
inline constexpr bool has_tensor_cores =
#if __CUDA_ARCH__ >= 900
    std::is_same_v<Real, double>;
#else
    false;
#endif

/// The whole warp adds A B' to C, where A and C are 16 x 8 and B is 8 x 8. Lane 4 g + t has rows g and g + 8 of A and
/// C, and row g of B. Of C it has columns 2 t and 2 t + 1, and of A and B the same two columns, any that no other t
/// has.
template <class Real>
__device__ __forceinline__ void add_on_tensor_cores(Real (&upper_c)[2], Real (&lower_c)[2], const Real (&upper_a)[2],
                                                    const Real (&lower_a)[2], const Real (&b)[2]) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+d"(upper_c[0]), "+d"(upper_c[1]), "+d"(lower_c[0]), "+d"(lower_c[1])
               : "d"(upper_a[0]), "d"(lower_a[0]), "d"(upper_a[1]), "d"(lower_a[1]), "d"(b[0]), "d"(b[1]));
}

}  // namespace cumix::cuda
