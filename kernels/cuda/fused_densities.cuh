#pragma once

#include <utility>

#include "kernels/cuda/fused.hpp"
#include "kernels/cuda/views.cuh"

// The two ways in which a fused kernel reaches the families. Each replaces the parameters' predictors by their scores,
// and writes the components' log densities to the lines that follow the predictors.

namespace cumix::cuda {

/// The rows that a lane takes through the forward product and the stages.
inline constexpr int lane_rows = fused_tile_rows / warp_lanes;

/// One slot or line of a warp's tile, in shared memory.
template <class Real>
using TileLine = Real[fused_tile_rows];

template <class F, class Real, class Work>
__device__ __forceinline__ void run_factor(const FactorStage& stage, Strided<const Real, int> data, Work work) {
  static_assert(F::traits.parameter_count <= FusedShape::parameters);
  using Kernel = FactorKernel<F, FactorWork::score, Real>;
  Kernel::run(stage, data, work, Kernel::prepare(stage, work));
}

/// Every component has family F and the same response. All of it is unrolled, and stays in registers.
template <class F>
struct OneFamily {
  static constexpr int data = F::traits.data_count;

  template <FusedShape shape, class Real, int lines>
  static __device__ __forceinline__ void run(const FusedJob& job, const Real* slots, Real* /*scratch*/,
                                             Real (&work)[lane_rows][lines]) {
    CUMIX_UNROLL
    for (int row = 0; row < lane_rows; ++row) {
      CUMIX_UNROLL
      for (int k = 0; k < shape.components; ++k) {
        const FactorStage stage{.data = shape.columns,
                                .eta = FusedShape(shape).parameter_line(k),
                                .joint = FusedShape(shape).lines() + k,
                                .smoothing = job.smoothing};
        run_factor<F, Real>(stage, {slots + row, fused_tile_rows}, +work[row]);
      }
    }
  }
};

/// Each component has any family of the list. The loop over components stays rolled, so that the kernel holds each
/// family's code once; its lines go through shared memory, because registers cannot take a run-time index.
template <class List>
struct AnyFamily;

template <class... Families>
struct AnyFamily<families::List<Families...>> {
  static constexpr int data = 2 * max_law_data;

  template <FusedShape shape, class Real, int lines>
  static __device__ __forceinline__ void run(const FusedJob& job, const Real* slots, Real* scratch,
                                             Real (&work)[lane_rows][lines]) {
    constexpr int predictors = shape.lines();
    // The logits wait in registers, and their lines take the log densities: 0 for a component that only pads.
    CUMIX_UNROLL
    for (int at = 0; at < predictors * lane_rows; ++at) {
      const int line = at / lane_rows;
      const int row = at % lane_rows;
      scratch[line * fused_tile_rows + row] = line < shape.components ? Real(0) : work[row][line];
    }
    CUMIX_ROLLED
    for (int at = 0; at < shape.components * lane_rows; ++at) {
      const int k = at / lane_rows;
      const int row = at % lane_rows;
      const FactorStage stage{.data = job.first_data[k],
                              .eta = FusedShape(shape).parameter_line(k),
                              .joint = k,
                              .smoothing = job.smoothing};
      run_one_of<Real>(job.families[k], stage, {slots + row, fused_tile_rows}, {scratch + row, fused_tile_rows},
                       std::index_sequence_for<Families...>());
    }
    CUMIX_UNROLL
    for (int at = 0; at < predictors * lane_rows; ++at) {
      const int line = at / lane_rows;
      const int row = at % lane_rows;
      work[row][line < shape.components ? predictors + line : line] = scratch[line * fused_tile_rows + row];
    }
  }

 private:
  /// The whole warp takes the same branch.
  template <class Real, std::size_t... indices>
  static __device__ __forceinline__ void run_one_of(int family, const FactorStage& stage, Strided<const Real, int> row,
                                                    Strided<Real, int> work, std::index_sequence<indices...> /*all*/) {
    ((family == static_cast<int>(indices) ? run_factor<Families, Real>(stage, row, work) : void()), ...);
  }
};

}  // namespace cumix::cuda
