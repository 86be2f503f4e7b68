#pragma once

#include "kernels/cuda/launchers.hpp"
#include "kernels/cuda/views.cuh"

// The general path's kernels for any family F. In a .cu file, `&launchers_of<F>` is the value for Family::cuda.

namespace cumix::cuda {

template <class F>
__global__ void observe_kernel(const ObserveJob job) {
  const Row row = thread_index();
  if (row >= job.rows) {
    return;
  }
  double observed[F::traits.data_count];
  F::observe(job.y[row], job.trials[row], observed);
  Row at = row;
  for (const double value : observed) {
    if (job.precision == Precision::float32) {
      static_cast<float*>(job.data)[at] = static_cast<float>(value);
    } else {
      static_cast<double*>(job.data)[at] = value;
    }
    at += job.data_stride;
  }
}

template <class F, FactorWork kind, class Real>
__global__ void __launch_bounds__(block_threads, 1) factor_kernel(const Tile tile, const FactorJob job) {
  using Kernel = FactorKernel<F, kind, Real>;
  const TileThread<Real> thread(tile);
  CUMIX_ROLLED
  for (int index = 0; thread.active && index < job.count; ++index) {
    FactorStage stage = job.stages[index];
    stage.smoothing = job.smoothing;
    Kernel::run(stage, thread.data, thread.work, Kernel::prepare(stage, thread.work));
  }
}

template <class F>
void launch_observe(const ObserveJob& job) {
  launch(observe_kernel<F>, thread_each(job.rows, 1, job.stream), job);
}

template <class F, class Real>
void launch_factors_in(const Tile& tile, const FactorJob& job) {
  switch (job.work) {
    case FactorWork::score:
      return launch(factor_kernel<F, FactorWork::score, Real>, tile.grid(), tile, job);
    case FactorWork::scoring:
      return launch(factor_kernel<F, FactorWork::scoring, Real>, tile.grid(), tile, job);
    case FactorWork::second:
      return launch(factor_kernel<F, FactorWork::second, Real>, tile.grid(), tile, job);
    case FactorWork::moments:
      return launch(factor_kernel<F, FactorWork::moments, Real>, tile.grid(), tile, job);
  }
}

template <class F>
void launch_factors(const Tile& tile, const FactorJob& job) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) { launch_factors_in<F, Real>(tile, job); });
}

template <class F>
inline constexpr FamilyLaunchers launchers_of{launch_observe<F>, launch_factors<F>};

}  // namespace cumix::cuda
