#pragma once

#include <cstddef>

#include "kernels/family_table.hpp"
#include "kernels/plan.hpp"

// Rows are stored tile by tile, and within a tile slot by slot. Scratch has the same shape: line by line.

namespace cumix::cpu {

/// The length of a slot or line of one tile: 256 rows in float, 128 in double. Rows, scratch and coefficients of a
/// narrow model then share the first-level cache.
inline constexpr int line_bytes = 1024;

constexpr int real_bytes(Precision precision) { return precision == Precision::float32 ? 4 : 8; }
constexpr int tile_rows(Precision precision) { return line_bytes / real_bytes(precision); }

/// Consecutive tiles for one thread and one coefficient set.
struct TileJob {
  const PassPlan* plan = nullptr;
  const std::byte* tiles = nullptr;
  int slots = 0;
  bool weighted = false;
  Row rows = 0;
  const void* coefficients = nullptr;  ///< In the engine's precision.
  double smoothing = 0;
  void* work = nullptr;       ///< plan->lines lines, and one more for the weights.
  double* sums = nullptr;     ///< Added to.
  double* outputs = nullptr;  ///< Output j of the job's row i goes to outputs[j * output_stride + i].
  Row output_stride = 0;
};

using TileFunction = void (*)(const TileJob& job);

/// Both are defined in the translation units that are compiled for the instruction set.
template <InstructionSet set>
TileFunction tile_function(Precision precision);
template <InstructionSet set>
FactorFunction builtin_factor_function(int builtin_index, Precision precision);

}  // namespace cumix::cpu
