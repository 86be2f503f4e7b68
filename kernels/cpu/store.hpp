#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <vector>

#include "kernels/cpu/engine.hpp"
#include "kernels/rows/scratch.hpp"

namespace cumix::cpu {

/// Uninitialised memory for whole lines.
class LineBuffer {
 public:
  explicit LineBuffer(std::size_t lines) {
    const std::size_t bytes = std::max<std::size_t>(lines, 1) * line_bytes;
    // What is small is mostly written over and over, which a file is no place for.
    const bool large = bytes > std::size_t{1} << 20;
    void* const memory = large ? allocate_rows(bytes, line_bytes) : std::aligned_alloc(line_bytes, bytes);
    if (memory == nullptr) {
      throw std::bad_alloc();
    }
    bytes_ = {static_cast<std::byte*>(memory), Free{large ? bytes : 0}};
  }

  [[nodiscard]] std::byte* data() const { return bytes_.get(); }

 private:
  struct Free {
    std::size_t row_bytes;
    void operator()(std::byte* bytes) const { row_bytes > 0 ? release_rows(bytes, row_bytes) : std::free(bytes); }
  };
  std::unique_ptr<std::byte, Free> bytes_{nullptr, Free{0}};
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

/// That of an engine of the CPU.
const Store& store_of(const Engine& engine);

/// With `held` weights, which may change between calls, the layout's `coefficients` leaves out those of its networks,
/// and the store has one thread.
std::unique_ptr<Pass> make_pass(const Store& store, PassPlan plan, const HeldWeights* held = nullptr);
std::unique_ptr<Trainer> make_trainer(const Store& store, const TrainingRequest& request);

}  // namespace cumix::cpu
