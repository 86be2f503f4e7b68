#pragma once

#include <concepts>
#include <cstring>
#include <type_traits>
#include <variant>

#include "kernels/cuda/tile.hpp"
#include "kernels/delivery.hpp"
#include "kernels/plan.hpp"

// The general path's kernels that need no family's launchers. All pointers are to device memory.

namespace cumix::cuda {

/// Steps that, like a stage, write only the lines of a thread's own row.
template <class Kind>
concept RowStep = std::same_as<Kind, LoadStep> || std::same_as<Kind, UniformStep> || std::same_as<Kind, GatherStep>;

/// A RowStep or the stage of any StageStep, so that one launch can run a list of different ones.
struct AnyStage {
  int kind = 0;  ///< The index of its step's type in Step.
  int words[11] = {};

  template <class Stage>
  static AnyStage of(const Stage& stage) {
    static_assert(std::is_trivially_copyable_v<Stage> && sizeof(Stage) <= sizeof(words));
    using Kind = std::conditional_t<RowStep<Stage>, Stage, StageStep<Stage>>;
    AnyStage any{static_cast<int>(Step(Kind{}).index())};
    std::memcpy(any.words, &stage, sizeof(Stage));
    return any;
  }
};

/// Runs the stages in order on each row.
void run_stages(const Tile& tile, const AnyStage* stages, int count);

/// Runs the stage on each row that is not padding.
void run_distribution(const Tile& tile, const DistributionStage& stage, const DistributionPart* parts);

/// Adds the tile's rows to the table. `partials` has room for `count` numbers for each slice and set.
void add_to_groups(const Tile& tile, int slice_rows, const GroupSum* sums, int count, double* partials);

/// Writes one set's part of the table in the tile's precision, as slots of stored rows.
void table_as_rows(const Tile& tile, int set, void* rows);

/// Sets `count` lines from place `first` on to their intercepts, which are ordered by line and then by set.
void write_intercepts(const Tile& tile, int first, int count, const void* intercepts);

enum class Export : std::uint8_t {
  values,
  lowest_first,   ///< Sort keys, in which NaN comes first.
  highest_first,  ///< Likewise.
};

/// out[i] = the first set's line in row Tile::first_row + i.
void export_line(const Tile& tile, int line, Export kind, double* out);

/// Puts each of `count` lines of the first set into its target. `places` is as in a Delivery, or null.
void deliver_lines(const Tile& tile, const int* lines, const Target* targets, int count, const Row* places);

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

/// Adds entry i of line j and set s to sums[s * set_stride + targets[j] + i].
void add_slices(const Tile& tile, const SliceSums& slices, const int* targets, double* sums, Row set_stride);

}  // namespace cumix::cuda
