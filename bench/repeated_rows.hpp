#pragma once

#include <span>

#include "kernels/rows/source.hpp"

namespace cumix {

/// Rows of `width` cells each, taken several times.
class RepeatedRows final : public RowSource {
 public:
  RepeatedRows(std::span<const double> cells, int width, int copies) : cells_(cells), width_(width), copies_(copies) {}

  [[nodiscard]] Row rows_in_copy() const { return std::ssize(cells_) / width_; }
  [[nodiscard]] std::size_t chunk_count() const override { return copies_; }
  [[nodiscard]] Chunk chunk(std::size_t index) const override {
    Chunk result{static_cast<Row>(index) * rows_in_copy(), rows_in_copy()};
    for (int j = 0; j < width_; ++j) {
      result.columns.push_back({&cells_[j], width_});
    }
    return result;
  }

 private:
  std::span<const double> cells_;
  int width_;
  int copies_;
};

}  // namespace cumix
