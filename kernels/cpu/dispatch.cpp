#include "kernels/cpu/dispatch.hpp"

#include "kernels/cpu/batch.hpp"

namespace cumix::cpu {
namespace {

/// Calls action.operator()<set>().
template <class Action>
auto with_set([[maybe_unused]] InstructionSet set, Action action) {
#ifdef __x86_64__
  if (set == InstructionSet::avx512) {
    return action.template operator()<InstructionSet::avx512>();
  }
  if (set == InstructionSet::avx2) {
    return action.template operator()<InstructionSet::avx2>();
  }
#endif
  return action.template operator()<InstructionSet::baseline>();
}

}  // namespace

bool supported(InstructionSet set) {
#ifdef __x86_64__
  if (set == InstructionSet::avx512) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl");
  }
  if (set == InstructionSet::avx2) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  }
#endif
  return set == InstructionSet::baseline;
}

InstructionSet best_instruction_set() {
  return supported(InstructionSet::avx512) ? InstructionSet::avx512
         : supported(InstructionSet::avx2) ? InstructionSet::avx2
                                           : InstructionSet::baseline;
}

std::string_view instruction_set_name(InstructionSet set) {
#ifdef __aarch64__
  constexpr std::string_view baseline = "NEON";
#else
  constexpr std::string_view baseline = "SSE2";
#endif
  return set == InstructionSet::avx512 ? "AVX-512" : set == InstructionSet::avx2 ? "AVX2" : baseline;
}

TileFunction tile_function(InstructionSet set, Precision precision) {
  return with_set(set, [&]<InstructionSet known>() { return tile_function<known>(precision); });
}

BatchFunctions batch_functions(InstructionSet set, Precision precision) {
  return with_set(set, [&]<InstructionSet known>() { return batch_functions<known>(precision); });
}

FactorFunction builtin_factor_function(InstructionSet set, int builtin_index, Precision precision) {
  return with_set(set,
                  [&]<InstructionSet known>() { return builtin_factor_function<known>(builtin_index, precision); });
}

}  // namespace cumix::cpu
