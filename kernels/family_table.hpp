#pragma once

#include <cstdint>
#include <span>

#include "kernels/families/family.hpp"
#include "kernels/math/random.hpp"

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

/// What a user's family may bring besides its density; docs/extending.md has the contracts. Each is null if it does
/// not, and takes parameters on their natural scale.
struct FamilyHooks {
  double (*log_density)(const double* y, const double* parameters) = nullptr;
  void (*start)(const double* mean, const double* variance, double* parameters) = nullptr;
  void (*m_step)(const double* statistics, double* parameters) = nullptr;
  void (*draw)(const double* parameters, RowDraws& uniform, double* y) = nullptr;
  /// Writes its derivatives by the predictors, and weights for the M-step.
  double (*log_prior)(const double* eta, double* gradient, double* weights) = nullptr;
  double (*entropy)(const double* parameters) = nullptr;
  double (*divergence)(const double* from, const double* to) = nullptr;
};

struct Family {
  FamilyTraits traits;
  int builtin_index = -1;  ///< Its place in families::Every, or -1. Only built-in families have fused CUDA kernels.
  void (*observe)(double y, double trials, double* data) = nullptr;
  double (*link_response)(const double* data) = nullptr;
  Start (*start)(double centre, double variance) = nullptr;
  double (*trials)(const double* data) = nullptr;
  cpu::FactorFunction cpu[cpu::instruction_set_count][precision_count] = {};
  const cuda::FamilyLaunchers* cuda = nullptr;  ///< Null if it was not compiled for CUDA.
  FamilyHooks hooks = {};

  /// A user's gate has a table too, with no parameters.
  [[nodiscard]] bool is_gate() const { return traits.parameter_count == 0; }
};

/// In the order of families::Builtin.
std::span<const Family> builtin_families();

/// The fixed families, which are not among those.
const Family& uniform_family();
const Family& point_mass_family();

/// One level of a multinomial response.
const Family& category_family();

/// One coordinate of a direction. It stores a number as it stands, and has no density of its own.
const Family& coordinate_family();

}  // namespace cumix
