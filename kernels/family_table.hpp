#pragma once

#include <cstdint>
#include <span>

#include "kernels/families/family.hpp"

// How an engine reaches a family. Built-in families have tables like any other.

namespace cumix {

struct FactorStage;

enum class Precision : std::uint8_t { float64, float32 };
inline constexpr int precision_count = 2;

namespace cpu {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };
inline constexpr int instruction_set_count = 3;

/// Runs the stage on the first `vectors` SIMD vectors of a tile, an even number. See kernels/cpu/tile.hpp for the
/// layout.
using FactorFunction = void (*)(const FactorStage& stage, const void* data, void* work, int vectors);

}  // namespace cpu

namespace cuda {

/// A family's kernel launchers. Only the CUDA engine knows what is inside.
struct FamilyLaunchers;

}  // namespace cuda

struct Family {
  FamilyTraits traits;
  int builtin_index = -1;  ///< Its place in families::Every, or -1. Only built-in families have fused CUDA kernels.
  void (*observe)(double y, double trials, double* data) = nullptr;
  double (*link_response)(const double* data) = nullptr;
  Start (*start)(double centre, double variance) = nullptr;
  double (*trials)(const double* data) = nullptr;
  cpu::FactorFunction cpu[cpu::instruction_set_count][precision_count] = {};
  const cuda::FamilyLaunchers* cuda = nullptr;  ///< Null if it was not compiled for CUDA.
};

/// In the order of families::Builtin.
std::span<const Family> builtin_families();

/// The fixed families, which are not among those.
const Family& uniform_family();
const Family& point_mass_family();

}  // namespace cumix
