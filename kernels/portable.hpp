#pragma once

#include <cstdint>

// CUMIX_LANE marks code that runs once per row or per SIMD vector of rows, on the host and on a device. It is always
// inlined, so no out-of-line copy built for one instruction set can reach a processor that lacks it.
#ifdef __CUDACC__
#define CUMIX_LANE __host__ __device__ __forceinline__
#else
#define CUMIX_LANE inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define CUMIX_UNROLL _Pragma("unroll")
#else
#define CUMIX_UNROLL
#endif

// For a short loop over values that must stay in registers, on the host too.
#ifdef __CUDACC__
#define CUMIX_ALWAYS_UNROLL CUMIX_UNROLL
#else
#define CUMIX_ALWAYS_UNROLL _Pragma("GCC unroll 10")
#endif

namespace cumix {

/// A row index or a count of rows.
using Row = std::int64_t;

template <class Integer>
CUMIX_LANE constexpr Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

}  // namespace cumix
