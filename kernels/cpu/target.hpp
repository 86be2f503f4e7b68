#pragma once

#include "kernels/cpu/lines.hpp"
#include "kernels/math/simd.hpp"

// For the translation units that are compiled once for each instruction set. Every function that they emit must have
// the architecture in its name or internal linkage: the linker keeps one copy of any other, and might keep this one.

namespace cumix::cpu {

constexpr InstructionSet target_set = InstructionSet::CUMIX_INSTRUCTION_SET;

// Each set's compiler flags make its architecture the best that xsimd sees.
template <class Real>
using TargetLane = Simd<Real, xsimd::default_arch>;

/// While it lives, subnormal results are zero. Posteriors and the moments of idle units underflow all the time, and
/// some processors take a hundred cycles over each subnormal number.
class FlushToZero {
#ifdef __SSE2__
 public:
  CUMIX_LANE FlushToZero() { _mm_setcsr(control_ | _MM_FLUSH_ZERO_ON); }
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;
  CUMIX_LANE ~FlushToZero() { _mm_setcsr(control_); }

 private:
  unsigned control_ = _mm_getcsr();
#endif
};

}  // namespace cumix::cpu
