#pragma once

#include <algorithm>
#include <memory>

#include "kernels/cuda/context.hpp"
#include "kernels/engine.hpp"

namespace cumix::cuda {

/// The rows that a warp of a fused kernel takes at a time.
inline constexpr int fused_tile_rows = 64;

/// Rows on the device, slot by slot. Each slot is padded with zeros to whole slices, the weight too.
class Store {
 public:
  /// Inside a Turn.
  Store(std::shared_ptr<Context> shared_context, Precision precision, Row rows, int slots, bool weighted)
      : context(std::move(shared_context)),
        precision(precision),
        rows(rows),
        slots(slots),
        weighted(weighted),
        slice_rows(std::clamp<Row>(divide_up<Row>(rows, fused_tile_rows), 1, 8) * fused_tile_rows),
        stride(std::max<Row>(divide_up(rows, slice_rows), 1) * slice_rows) {
    const std::size_t bytes = stride * std::max(slots, 1) * real_bytes(precision);
    context->zero(buffer_.reserve<std::byte>(bytes), bytes);
  }

  [[nodiscard]] std::byte* at(int slot, Row row = 0) const {
    return buffer_.data<std::byte>() + (slot * stride + row) * real_bytes(precision);
  }

  const std::shared_ptr<Context> context;
  const Precision precision;
  const Row rows;
  const int slots;
  const bool weighted;
  const Row slice_rows;  ///< The general path sums so many rows in the engine's precision, and the slices in double.
  const Row stride;      ///< Between slots.

 private:
  Buffer buffer_;
};

// These three are called inside a Turn.

/// Runs the recipe on the source's rows.
void fill(Store& store, const RowSource& source, const RowRecipe& recipe);

std::unique_ptr<Pass> make_general_pass(const Store& store, PassPlan plan);

/// Null if no fused kernel fits the plan.
std::unique_ptr<Pass> make_fused_pass(const Store& store, const PassPlan& plan);

}  // namespace cumix::cuda
