#pragma once

#include "kernels/cuda/context.hpp"

namespace cumix::cuda {

/// The rows that the general path works on at once, with scratch for several coefficient sets.
///
/// Scratch is ordered by line, then set, then row. So consecutive lines of all sets are one matrix, and one cuBLAS call
/// serves every set.
struct Tile {
  Precision precision = Precision::float64;
  const void* data = nullptr;  ///< Slot 0 of the first row.
  Row data_stride = 0;
  int weight_slot = -1;  ///< Negative if every weight is 1.
  int real_rows = 0;
  int rows = 0;  ///< With the padding: whole slices.
  int sets = 0;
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
