#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <vector>

#include "kernels/cpu/engine.hpp"

namespace cumix::cpu {

/// Uninitialised memory for whole lines.
class LineBuffer {
 public:
  explicit LineBuffer(std::size_t lines) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const std::size_t bytes = std::max<std::size_t>(lines, 1) * line_bytes;
    const std::size_t alignment = bytes >= 2 * huge_page ? huge_page : line_bytes;
    bytes_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment, divide_up(bytes, alignment) * alignment)));
    if (!bytes_) {
      throw std::bad_alloc();
    }
#ifdef MADV_HUGEPAGE
    if (alignment == huge_page) {
      madvise(bytes_.get(), bytes, MADV_HUGEPAGE);
    }
#endif
  }

  [[nodiscard]] std::byte* data() const { return bytes_.get(); }

 private:
  struct Free {
    void operator()(std::byte* bytes) const { std::free(bytes); }
  };
  std::unique_ptr<std::byte, Free> bytes_;
};

/// Rows in tiles. Those that pad the last tile are all zero, their weight too.
class Store {
 public:
  Store(Row rows, int slots, bool weighted, const Settings& settings, Variants variants = {})
      : rows(rows),
        slots(slots),
        weighted(weighted),
        settings(settings),
        variants(variants),
        stored_slots(slots + (variants.count - 1) * variants.width),
        tile_rows(cpu::tile_rows(settings.precision)),
        buffer_(divide_up<Row>(rows, tile_rows) * stored_slots) {
    std::memset(tile_of(rows - 1), 0, static_cast<std::size_t>(stored_slots) * line_bytes);
  }

  [[nodiscard]] std::byte* tile_of(Row row) const {
    return buffer_.data() + row / tile_rows * stored_slots * line_bytes;
  }

  [[nodiscard]] double get(int slot, Row row) const {
    return single() ? *cell<float>(slot, row) : *cell<double>(slot, row);
  }

  /// Stores one slot of consecutive rows.
  void put(int slot, Row first, std::span<const double> values) {
    while (!values.empty()) {
      const auto count = std::min<std::size_t>(values.size(), tile_rows - first % tile_rows);
      if (single()) {
        std::copy_n(values.begin(), count, cell<float>(slot, first));
      } else {
        std::copy_n(values.begin(), count, cell<double>(slot, first));
      }
      first += static_cast<Row>(count);
      values = values.subspan(count);
    }
  }

  Row rows;
  const int slots;
  const bool weighted;
  const Settings settings;
  const Variants variants;
  const int stored_slots;
  const int tile_rows;
  std::vector<Row> group_starts;
  /// It holds one piece of a batch after another, so its rows and groups change between the calls of a pass. When the
  /// pass is made it has the most rows that it ever will, in one group if any. Earlier rows serve as padding.
  bool refilled = false;

 private:
  [[nodiscard]] bool single() const { return settings.precision == Precision::float32; }

  template <class Real>
  [[nodiscard]] Real* cell(int slot, Row row) const {
    constexpr Row length = line_bytes / sizeof(Real);
    return reinterpret_cast<Real*>(buffer_.data()) + (row / length * stored_slots + slot) * length + row % length;
  }

  LineBuffer buffer_;
};

/// With `held` weights, which may change between calls, the layout's `coefficients` leaves out those of its networks,
/// and the store has one thread.
std::unique_ptr<Pass> make_pass(const Store& store, PassPlan plan, const HeldWeights* held = nullptr);
std::unique_ptr<Trainer> make_trainer(const Store& store, const TrainingRequest& request);

}  // namespace cumix::cpu
