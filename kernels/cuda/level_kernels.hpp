#pragma once

#include "kernels/cuda/tile.hpp"

// The kernels of indexed terms. All pointers are to device memory.

namespace cumix::cuda {

/// Consecutive rows of an engine, in the order of one slot's levels. Any way to fill it will do that keeps equal levels
/// together and always gives the same order.
struct SortedSpan {
  Row origin = 0;  ///< The engine's index of its first row.
  int count = 0;
  int* levels = nullptr;  ///< Ascending. A row without a level has one that no term reaches.
  int* rows = nullptr;    ///< From the origin.

  /// A block of threads sums one piece.
  [[nodiscard]] CUMIX_LANE int pieces() const { return divide_up(count, block_threads); }
};

/// Fills the span in the order of the rows, to be sorted. `stored` is the slot's value in its first row.
void list_levels(Precision precision, const void* stored, const SortedSpan& span, cudaStream_t stream);

/// Fills and sorts all spans of so many rows, given the first, which the others follow in memory. It needs no scratch,
/// but compares each row with all others of its span.
void rank_levels(Precision precision, const void* stored, Row rows, const SortedSpan& first, cudaStream_t stream);

/// The members of a LookupStep or a LevelStep.
template <class Item>
struct LevelList {
  int level_slot = 0;
  int levels = 0;
  const Item* items = nullptr;
  int count = 0;
};

/// The coefficients are ordered by lookup, then set, then level.
void look_up(const Tile& tile, const LevelList<Lookup>& lookups, const void* coefficients);

/// Adds the rows that are in both the tile and the span to the sums of each set. `tails` has room for a number for each
/// piece, sum and set.
void add_by_level(const Tile& tile, const SortedSpan& span, const LevelList<LevelSum>& list, double* tails,
                  double* sums, Row set_stride);

}  // namespace cumix::cuda
