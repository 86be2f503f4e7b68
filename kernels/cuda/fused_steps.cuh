#pragma once

#include "kernels/cuda/fused_kernel.cuh"
#include "kernels/cuda/step_phases.cuh"

// Many training steps of a fused model in one launch of one block. A step on a small batch is shorter than the launches
// that it would otherwise take.

namespace cumix::cuda {

/// What one phase hands to the next. The warps that take rows follow this in shared memory.
template <class Real, FusedShape shape>
struct alignas(16) StepsShared {
  Real packed[shape.coefficients()];
  double sums[shape.sums()];
  double scratch[step_threads];
  double squares;
  Control control;
};

template <class Real, class Warp>
__global__ void __launch_bounds__(step_threads, 1)
    steps_kernel(const __grid_constant__ FusedJob job, const __grid_constant__ StepJob lasting, const StepRun run) {
  using Shared = StepsShared<Real, Warp::shape>;
  Shared& shared = *shared_memory<Shared>();
  auto* const warps = reinterpret_cast<typename Warp::Shared*>(&shared + 1);
  StepJob step = lasting;
  step.control = &shared.control;
  step.sums = shared.sums;
  step.packed = shared.packed;
  step.squares = &shared.squares;
  step.blocks = 1;

  auto* const packed = static_cast<Real*>(lasting.packed);
  for_own(lasting.packing.rows, [&](int index) { shared.packed[index] = packed[index]; });
  for_own(1, [&](int /*only*/) { shared.control = *lasting.control; });
  const auto own = static_cast<int>(threadIdx.x / warp_lanes);
  const bool takes_rows = own < run.warps;
  Warp warp(job, warps[takes_rows ? own : 0]);
  if (takes_rows) {
    warp.set_up();
    warp.start_tile(own * fused_tile_rows, 0);
  }
  __syncthreads();

  CUMIX_ROLLED
  for (int first = 0, end = run.batch_rows; first < run.rows; first = end, end += run.batch_rows) {
    if (takes_rows) {
      warp.read_coefficients(shared.packed);
      warp.add_tiles(first + own * fused_tile_rows, run.warps * fused_tile_rows, end);
      if (end < run.rows) {
        warp.start_tile(end + own * fused_tile_rows, 0);
      }
    }
    __syncthreads();
    for_own(Warp::sums, [&](int index) {
      double sum = 0;
      for (int other = 0; other < run.warps; ++other) {
        sum += warps[other].totals[index];
        warps[other].totals[index] = 0;
      }
      shared.sums[index] = sum;
    });
    __syncthreads();
    run_phases<Real>(step, Phase::pull_back, Phase::pack, shared.scratch);
  }

  for_own(step.packing.rows, [&](int index) { packed[index] = shared.packed[index]; });
  for_own(1, [&](int /*only*/) { *lasting.control = shared.control; });
}

}  // namespace cumix::cuda
