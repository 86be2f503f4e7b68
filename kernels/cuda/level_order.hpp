#pragma once

#include "kernels/cuda/level_kernels.hpp"

namespace cumix::cuda {

/// An engine's rows in the order of one slot's levels, within each span of `span_rows`. A tile then reads only the
/// order of the few spans that it meets, and the order serves tiles of any size.
class LevelOrder {
 public:
  /// Sorts the slot's `rows` values, and waits. Inside a Turn.
  LevelOrder(const Context& context, Precision precision, const std::byte* stored, Row rows, Row span_rows);

  /// Queues a new sort, for values that have changed. A graph can record it, but it suits only short spans.
  void renew(Precision precision, const std::byte* stored, cudaStream_t stream) const;

  /// The span that holds the row.
  [[nodiscard]] SortedSpan span_of(Row row) const;

 private:
  Row rows_;
  Row span_rows_;
  Buffer levels_;
  Buffer order_;
};

}  // namespace cumix::cuda
