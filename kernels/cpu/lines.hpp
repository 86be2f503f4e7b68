#pragma once

#include "kernels/cpu/tile.hpp"
#include "kernels/math/simd.hpp"

namespace cumix::cpu {

/// A view of one vector of rows across the slots or lines of a tile.
template <class V>
struct Lines {
  static constexpr int vectors = line_bytes / sizeof(V);
  V* first;

  CUMIX_LANE V& operator[](int line) const { return first[static_cast<std::ptrdiff_t>(line) * vectors]; }
};

template <class F, FactorWork kind, class V>
void run_factor_kind(const FactorStage stage, const V* data, V* work, int vectors) {
  using Kernel = FactorKernel<F, kind, V>;
  auto shape = Kernel::prepare(stage, Lines<V>{work});
  for (int v = 0; v < vectors; ++v) {
    if (v > 0 && !stage.constant_shape) {
      shape = Kernel::prepare(stage, Lines<V>{work + v});
    }
    Kernel::run(stage, Lines<const V>{data + v}, Lines<V>{work + v}, shape);
  }
}

/// A family's FactorFunction for the lane type V.
template <class F, class V>
void run_factor(const FactorStage& stage, const void* data, void* work, int vectors) {
  constexpr void (*kinds[])(FactorStage, const V*, V*, int) = {
      run_factor_kind<F, FactorWork::score, V>, run_factor_kind<F, FactorWork::scoring, V>,
      run_factor_kind<F, FactorWork::second, V>, run_factor_kind<F, FactorWork::moments, V>};
  kinds[static_cast<int>(stage.work)](stage, static_cast<const V*>(data), static_cast<V*>(work), vectors);
}

}  // namespace cumix::cpu
