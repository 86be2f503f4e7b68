#pragma once

#include "kernels/cuda/context.hpp"
#include "kernels/engine.hpp"

namespace cumix::cuda {

/// The groups that have rows in a tile, and the sums of the range of groups that they belong to.
struct TileGroups {
  const Row* starts = nullptr;  ///< All of the engine's; null if the layout is not grouped.
  Row first = 0;
  Row end = 0;
  double* table = nullptr;  ///< Ordered by set, then slot, then group.
  int table_slots = 0;
  Row table_first = 0;   ///< Its first group.
  Row table_stride = 0;  ///< Between slots: whole slices.

  /// The group of one of the engine's rows, which must be in the tile.
  [[nodiscard]] CUMIX_LANE Row of(Row row) const {
    Row low = first;
    for (Row high = end; high - low > 1;) {
      const Row middle = (low + high) / 2;
      const bool before = row < starts[middle];
      high = before ? middle : high;
      low = before ? low : middle;
    }
    return low;
  }

  [[nodiscard]] CUMIX_LANE double& sum(int set, int slot, Row group) const {
    return table[(static_cast<Row>(set) * table_slots + slot) * table_stride + group - table_first];
  }
};

/// The rows that the general path works on at once, with scratch for several coefficient sets.
///
/// Scratch is ordered by line, then set, then row. So consecutive lines of all sets are one matrix, and one cuBLAS call
/// serves every set.
struct Tile {
  Precision precision = Precision::float64;
  const void* data = nullptr;  ///< Slot 0 of the first row.
  Row data_stride = 0;
  int weight_slot = -1;  ///< Negative if every weight is 1.
  Variants variants;
  Row origin = 0;     ///< The engine's index of the first row.
  int rows = 0;       ///< Whole slices.
  int first_row = 0;  ///< Rows outside these two are padding, and get weight 0.
  int end_row = 0;
  TileGroups groups;
  int sets = 0;
  const int* set_variants = nullptr;  ///< Null if every set reads the first.
  const RandomKey* keys = nullptr;    ///< By set, or null.
  void* work = nullptr;
  const int* places = nullptr;  ///< Where each line of the plan is. The predictors of a block are put side by side.
  cudaStream_t stream = nullptr;

  /// A thread for each row and set.
  [[nodiscard]] Grid grid() const { return thread_each(rows, sets, stream); }

  [[nodiscard]] void* line_at(int place) const {
    return static_cast<std::byte*>(work) + static_cast<Row>(place) * sets * rows * real_bytes(precision);
  }

  [[nodiscard]] const void* slot_at(int slot) const {
    return static_cast<const std::byte*>(data) + slot * data_stride * real_bytes(precision);
  }
};

}  // namespace cumix::cuda
