#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "kernels/cuda/context.hpp"
#include "kernels/cuda/device_pass.hpp"
#include "kernels/cuda/level_order.hpp"

namespace cumix::cuda {

/// The rows that a warp of a fused kernel takes at a time.
inline constexpr int fused_tile_rows = 64;

/// Rows on the device, slot by slot. Each slot is padded with zeros to whole slices, the weight too.
class Store {
 public:
  /// Inside a Turn. With `lent` memory, it holds whatever is there.
  Store(std::shared_ptr<Context> shared_context, Precision precision, Row rows, int slots, bool weighted,
        Variants variants = {}, std::byte* lent = nullptr)
      : context(std::move(shared_context)),
        precision(precision),
        rows(rows),
        slots(slots),
        weighted(weighted),
        variants(variants),
        slice_rows(slice_rows_for(rows)),
        stride(stride_for(rows)),
        cells_(lent) {
    if (lent == nullptr) {
      const std::size_t bytes =
          stride * std::max(slots + (variants.count - 1) * variants.width, 1) * real_bytes(precision);
      cells_ = buffer_.reserve<std::byte>(bytes);
      context->zero(cells_, bytes);
    }
  }

  static Row slice_rows_for(Row rows) {
    return std::clamp<Row>(divide_up<Row>(rows, fused_tile_rows), 1, 8) * fused_tile_rows;
  }
  static Row stride_for(Row rows) {
    return std::max<Row>(divide_up(rows, slice_rows_for(rows)), 1) * slice_rows_for(rows);
  }

  /// The same memory, for passes in another context of its device. Inside a Turn of that one.
  Store(const Store& owner, std::shared_ptr<Context> other_context)
      : context(std::move(other_context)),
        precision(owner.precision),
        rows(owner.rows),
        slots(owner.slots),
        weighted(owner.weighted),
        variants(owner.variants),
        slice_rows(owner.slice_rows),
        stride(owner.stride),
        cells_(owner.cells_) {
    set_groups(owner.group_starts());
  }

  [[nodiscard]] std::byte* at(int slot, Row row = 0) const {
    return cells_ + (slot * stride + row) * real_bytes(precision);
  }

  /// Inside a Turn.
  void set_groups(std::span<const Row> starts) {
    group_starts_.assign(starts.begin(), starts.end());
    context->send(starts, device_starts_);
  }

  /// As Engine::group_starts.
  [[nodiscard]] std::span<const Row> group_starts() const { return group_starts_; }
  [[nodiscard]] Row* group_starts_on_device() const { return device_starts_.data<Row>(); }
  [[nodiscard]] Row group_of(Row row) const {
    return std::ranges::upper_bound(group_starts_, row) - group_starts_.begin() - 1;
  }

  /// The slices of a span of a LevelOrder: enough to fill the device, unless it has to be renewed.
  [[nodiscard]] Row span_slices() const {
    return std::min<Row>(refilled ? 2 : 2 * context->multiprocessors, stride / slice_rows);
  }

  /// Inside a Turn. The slot is sorted when it is first asked for.
  [[nodiscard]] const LevelOrder& level_order(int slot) const {
    return level_orders_.try_emplace(slot, *context, precision, at(slot), rows, span_slices() * slice_rows)
        .first->second;
  }

  /// Queues that work, for new rows. Inside a Turn.
  void renew_level_orders() const {
    for (const auto& [slot, order] : level_orders_) {
      order.renew(precision, at(slot), context->stream());
    }
  }

  const std::shared_ptr<Context> context;
  const Precision precision;
  const Row rows;
  const int slots;  ///< With one variant.
  const bool weighted;
  const Variants variants;
  const Row slice_rows;  ///< The general path sums so many rows in the engine's precision, and the slices in double.
  const Row stride;      ///< Between slots.
  /// Kernels fill it with one batch after another. They also move the bounds of its groups, so that the host knows only
  /// how many there are.
  bool refilled = false;

 private:
  Buffer buffer_;
  std::byte* cells_ = nullptr;
  std::vector<Row> group_starts_;
  Buffer device_starts_;
  mutable std::map<int, LevelOrder> level_orders_;  ///< By slot.
};

/// `count` of the sets, from `first` on.
inline Coefficients some_sets(Coefficients all, const Layout& layout, Row first, Row count) {
  return {all.values.subspan(first * layout.coefficients, count * layout.coefficients), all.smoothing,
          all.variants.empty() ? all.variants : all.variants.subspan(first, count),
          all.keys.empty() ? all.keys : all.keys.subspan(first, count)};
}

std::unique_ptr<Engine> engine_of(Store store);

// These four are called inside a Turn.

/// Runs the recipe on the source's rows.
void fill(Store& store, const RowSource& source, const RowRecipe& recipe);

std::unique_ptr<DevicePass> make_general_pass(const Store& store, PassPlan plan);

/// Null if no fused kernel fits the plan.
std::unique_ptr<DevicePass> make_fused_pass(const Store& store, const PassPlan& plan);

inline std::unique_ptr<DevicePass> make_pass(const Store& store, PassPlan plan) {
  std::unique_ptr<DevicePass> fused = make_fused_pass(store, plan);
  return fused ? std::move(fused) : make_general_pass(store, std::move(plan));
}

/// Outside any Turn. `watched` has the stores of TrainingRequest::watched.
std::unique_ptr<Trainer> make_trainer(const Store& store, std::span<const Store* const> watched,
                                      const TrainingRequest& request);

}  // namespace cumix::cuda
