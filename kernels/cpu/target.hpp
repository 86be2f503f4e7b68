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

}  // namespace cumix::cpu
