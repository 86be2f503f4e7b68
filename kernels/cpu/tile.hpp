#pragma once

#include <cstddef>

#include "kernels/delivery.hpp"
#include "kernels/engine.hpp"

// Rows are stored tile by tile, and within a tile slot by slot. Scratch has the same shape: line by line.

namespace cumix::cpu {

/// The length of a slot or line of one tile: 256 rows in float, 128 in double. Rows, scratch and coefficients of a
/// narrow model then share the first-level cache.
inline constexpr int line_bytes = 1024;

constexpr int real_bytes(Precision precision) { return precision == Precision::float32 ? 4 : 8; }
constexpr int tile_rows(Precision precision) { return line_bytes / real_bytes(precision); }

/// Consecutive sums of a plan, and where a job keeps them.
struct SumRun {
  int first = 0;
  int count = 0;
  int place = 0;
};

/// What a job adds up for one LevelStep: a record of the step's sums for each level that its rows have. Rows that add
/// nothing count as one more level, after the last. Threads write these for every tile, so each has a cache line.
struct alignas(64) LevelRecords {
  int* record_of = nullptr;  ///< By level; -1 if it has none.
  int* levels = nullptr;     ///< By record.
  double* sums = nullptr;    ///< One record after another.
  int count = 0;
};

/// The coefficients of all networks in the engine's precision, where they are not among those of a set.
struct HeldWeights {
  const void* values = nullptr;
  void* gradient = nullptr;  ///< Written in place of their sums.
};

/// Consecutive rows for one thread and one coefficient set. In a grouped layout they are whole groups.
struct TileJob {
  const PassPlan* plan = nullptr;
  const std::byte* tiles = nullptr;  ///< All of the engine's.
  int stored_slots = 0;              ///< With every variant.
  int weight_slot = -1;
  Variants variants;
  int variant = 0;
  Row first_row = 0;
  Row end_row = 0;

  const Row* group_starts = nullptr;  ///< All of the engine's.
  Row first_group = 0;
  Row end_group = 0;
  double* table = nullptr;  ///< Zeroed: plan->table_slots for one group after another.

  const void* coefficients = nullptr;  ///< In the engine's precision.
  HeldWeights held;
  double smoothing = 0;
  RandomKey key;
  void* work = nullptr;             ///< plan->lines lines, one for the weights, and one for each slot of the table.
  double* sums = nullptr;           ///< Added to. It holds only the runs.
  const SumRun* runs = nullptr;     ///< In order, all sums that are not by level.
  LevelRecords* records = nullptr;  ///< For each LevelStep in turn.

  /// For a plan of outputs: those of `output_rows` rows from `first_output` on go to the targets, from their row 0 on
  /// or to their `places`.
  const Target* targets = nullptr;
  const Row* places = nullptr;
  Row first_output = 0;
  Row output_rows = 0;
};

/// A NetworkStep on one tile.
struct NetworkJob {
  const Network* network = nullptr;
  NetworkStep step;
  const void* data = nullptr;
  void* work = nullptr;
  const void* weights = nullptr;  ///< From the network's first coefficient on, like the next two.
  double* sums = nullptr;         ///< Backward, the gradient is added to these or else to
  void* gradient = nullptr;       ///< these, in the engine's precision.
  bool overwrites = false;        ///< Those do not hold anything yet.
  int vectors = 0;                ///< Of rows; an even number.
  RandomKey key;
  Row origin = 0;  ///< The engine's index of the tile's row 0.
};

using TileFunction = void (*)(const TileJob& job);

/// These are defined in the translation units that are compiled for the instruction set.
template <InstructionSet set>
TileFunction tile_function(Precision precision);
template <InstructionSet set>
FactorFunction builtin_factor_function(int builtin_index, Precision precision);
template <InstructionSet set>
void run_network(const NetworkJob& job, Precision precision);

}  // namespace cumix::cpu
