#include "kernels/cuda/level_order.hpp"

#include <algorithm>

#include "kernels/cuda/algorithms.hpp"

namespace cumix::cuda {

LevelOrder::LevelOrder(const Context& context, Precision precision, const std::byte* stored, Row rows, Row span_rows)
    : rows_(rows), span_rows_(span_rows) {
  levels_.reserve<int>(rows);
  order_.reserve<int>(rows);
  for (Row first = 0; first < rows; first += span_rows) {
    const SortedSpan span = span_of(first);
    list_levels(precision, stored + first * real_bytes(precision), span, context.stream());
    sort_by_level(span.levels, span.rows, span.count, context.stream());
  }
  context.wait();
}

void LevelOrder::renew(Precision precision, const std::byte* stored, cudaStream_t stream) const {
  rank_levels(precision, stored, rows_, span_of(0), stream);
}

SortedSpan LevelOrder::span_of(Row row) const {
  const Row origin = row / span_rows_ * span_rows_;
  return {origin, static_cast<int>(std::min(span_rows_, rows_ - origin)), levels_.data<int>() + origin,
          order_.data<int>() + origin};
}

}  // namespace cumix::cuda
