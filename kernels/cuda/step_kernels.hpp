#pragma once

#include <cstring>
#include <type_traits>
#include <variant>

#include "kernels/cuda/tile.hpp"
#include "kernels/plan.hpp"

// The general path's kernels that no family enters. All pointers are to device memory.

namespace cumix::cuda {

/// The stage of any StageStep, so that one launch can run a list of different ones.
struct AnyStage {
  int kind = 0;  ///< The index of its step's type in Step.
  int words[11] = {};

  template <class Stage>
  static AnyStage of(const Stage& stage) {
    static_assert(std::is_trivially_copyable_v<Stage> && sizeof(Stage) <= sizeof(words));
    AnyStage any{static_cast<int>(Step(StageStep<Stage>{}).index())};
    std::memcpy(any.words, &stage, sizeof(Stage));
    return any;
  }
};

/// Runs the stages in order on each row.
void run_stages(const Tile& tile, const AnyStage* stages, int count);

/// Products of columns are the same for every set, so only the first set's lines are written.
void run_products(const Tile& tile, const ProductStage* products, int count);

/// Sets `count` lines from place `first` on to their intercepts, which are ordered by line and then by set.
void write_intercepts(const Tile& tile, int first, int count, const void* intercepts);

enum class Export : std::uint8_t {
  values,
  lowest_first,   ///< Sort keys, in which NaN comes first.
  highest_first,  ///< Likewise.
};

/// out[i] = the first set's line in row first + i.
void export_line(const Tile& tile, int line, int first, int count, Export kind, double* out);

/// totals[i] = the sum of the i-th run of `length` values.
void sum_runs(Precision precision, const void* values, Row runs, int length, double* totals, cudaStream_t stream);

/// A matrix of sums for each slice of a tile. Column j * sets + s belongs to line j and set s.
struct SliceSums {
  Precision precision = Precision::float64;
  const void* values = nullptr;
  int slices = 0;
  int entries = 0;  ///< In a column.
  int lines = 0;
  Row slice_stride = 0;
  Row column_stride = 0;
};

/// Adds entry i of line j and set s to sums[s * set_stride + targets[j] + i], slice after slice. So the order of the
/// additions is that of the rows, however they are cut into tiles.
void add_slices(const Tile& tile, const SliceSums& slices, const int* targets, double* sums, Row set_stride);

}  // namespace cumix::cuda
