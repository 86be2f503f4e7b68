#pragma once

#include "kernels/cpu/tile.hpp"

namespace cumix::cpu {

/// A view of one vector of rows across the slots or lines of a tile.
template <class V>
struct Lines {
  static constexpr int vectors = line_bytes / sizeof(V);
  V* first;

  CUMIX_LANE V& operator[](int line) const { return first[static_cast<std::ptrdiff_t>(line) * vectors]; }
};

template <class F, FactorWork kind, class V>
[[gnu::flatten]] void run_factor_kind(const FactorStage& shared_stage, const void* tile, void* scratch, int count) {
  using Kernel = FactorKernel<F, kind, V>;
  const FactorStage stage = shared_stage;
  const auto* data = static_cast<const V*>(tile);
  auto* work = static_cast<V*>(scratch);
  decltype(Kernel::prepare(stage, Lines<V>{work})) shape{};
  for (int v = 0; v < count; ++v) {
    if (v == 0 || !stage.constant_shape) {
      shape = Kernel::prepare(stage, Lines<V>{work + v});
    }
    Kernel::run(stage, Lines<const V>{data + v}, Lines<V>{work + v}, shape);
  }
}

/// A family's FactorFunction for the lane type V. The kinds of work that most passes do take two vectors at a time.
template <class F, class V>
void run_factor(const FactorStage& stage, const void* data, void* work, int vectors) {
  using Pair = typename V::template Resized<2>;
  switch (stage.work) {
    case FactorWork::score:
      return run_factor_kind<F, FactorWork::score, Pair>(stage, data, work, vectors / 2);
    case FactorWork::scoring:
      return run_factor_kind<F, FactorWork::scoring, Pair>(stage, data, work, vectors / 2);
    case FactorWork::second:
      return run_factor_kind<F, FactorWork::second, V>(stage, data, work, vectors);
    case FactorWork::moments:
      return run_factor_kind<F, FactorWork::moments, V>(stage, data, work, vectors);
  }
}

}  // namespace cumix::cpu
