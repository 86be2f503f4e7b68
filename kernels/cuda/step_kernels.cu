#include <cmath>
#include <utility>

#include "kernels/cuda/step_kernels.hpp"
#include "kernels/cuda/views.cuh"

namespace cumix::cuda {
namespace {

template <class StepType>
struct StageRunner {
  template <class Real>
  static __device__ void run(const AnyStage& /*any*/, Placed<Real> /*work*/, Real /*weight*/) {}
};

template <class Stage>
struct StageRunner<StageStep<Stage>> {
  template <class Real>
  static __device__ void run(const AnyStage& any, Placed<Real> work, Real weight) {
    Stage stage;
    memcpy(static_cast<void*>(&stage), any.words, sizeof(Stage));
    stage(work, weight);
  }
};

template <class Real, std::size_t... kinds>
__device__ void run_any(const AnyStage& any, Placed<Real> work, Real weight, std::index_sequence<kinds...> /*all*/) {
  ((any.kind == kinds ? StageRunner<std::variant_alternative_t<kinds, Step>>::run(any, work, weight) : void()), ...);
}

template <class Real>
__global__ void __launch_bounds__(block_threads, 1) stage_kernel(const Tile tile, const AnyStage* stages, int count) {
  const TileThread<Real> thread(tile);
  if (!thread.active) {
    return;
  }
  const Real weight = tile.weight_slot >= 0 ? thread.data[tile.weight_slot] : Real(thread.row < tile.real_rows ? 1 : 0);
  CUMIX_ROLLED
  for (int index = 0; index < count; ++index) {
    const AnyStage any = stages[index];
    run_any(any, thread.work, weight, std::make_index_sequence<std::variant_size_v<Step>>());
  }
}

template <class Real>
__global__ void product_kernel(const Tile tile, const ProductStage* products, int count) {
  const TileThread<Real> thread(tile);
  for (int index = 0; thread.active && index < count; ++index) {
    products[index](thread.data, thread.work);
  }
}

template <class Real>
__global__ void intercept_kernel(const Tile tile, int first, int count, const Real* intercepts) {
  const TileThread<Real> thread(tile);
  for (int index = 0; thread.active && index < count; ++index) {
    thread.work.lines[first + index] = intercepts[index * tile.sets + thread.set];
  }
}

template <class Real>
__global__ void export_kernel(const Tile tile, int line, int first, int count, Export kind, double* out) {
  const Row index = thread_index();
  if (index >= count) {
    return;
  }
  const Row start = static_cast<Row>(tile.places[line]) * tile.sets * tile.rows;
  double value = static_cast<const Real*>(tile.work)[start + first + index];
  if (kind != Export::values) {
    // Adding 0 turns -0 into 0, which a radix sort might tell apart.
    value = std::isnan(value) ? -HUGE_VAL : (kind == Export::highest_first ? -value : value) + 0.0;
  }
  out[index] = value;
}

/// A block is one warp, and sums one run.
template <class Real>
__global__ void run_sum_kernel(const Real* values, int length, double* totals) {
  const Real* run = values + static_cast<Row>(blockIdx.x) * length;
  double sum = 0;
  for (int index = threadIdx.x; index < length; index += warp_lanes) {
    sum += run[index];
  }
  auto* lanes = shared_memory<double>();
  lanes[threadIdx.x] = sum;
  __syncwarp();
  if (threadIdx.x == 0) {
    for (int lane = 1; lane < warp_lanes; ++lane) {
      sum += lanes[lane];
    }
    totals[blockIdx.x] = sum;
  }
}

template <class Real>
__global__ void slice_kernel(const SliceSums slices, int sets, const int* targets, double* sums, Row set_stride) {
  const Row column = thread_index() / slices.entries;
  const Row entry = thread_index() % slices.entries;
  if (column >= static_cast<Row>(slices.lines) * sets) {
    return;
  }
  const Real* values = static_cast<const Real*>(slices.values) + column * slices.column_stride + entry;
  double& target = sums[column % sets * set_stride + targets[column / sets] + entry];
  double sum = target;
  for (int slice = 0; slice < slices.slices; ++slice) {
    sum += values[slice * slices.slice_stride];
  }
  target = sum;
}

}  // namespace

void run_stages(const Tile& tile, const AnyStage* stages, int count) {
  with_real(tile.precision,
            [&]<class Real>(Real /*type*/) { launch(stage_kernel<Real>, tile.grid(), tile, stages, count); });
}

void run_products(const Tile& tile, const ProductStage* products, int count) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(product_kernel<Real>, thread_each(tile.rows, 1, tile.stream), tile, products, count);
  });
}

void write_intercepts(const Tile& tile, int first, int count, const void* intercepts) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(intercept_kernel<Real>, tile.grid(), tile, first, count, static_cast<const Real*>(intercepts));
  });
}

void export_line(const Tile& tile, int line, int first, int count, Export kind, double* out) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(export_kernel<Real>, thread_each(count, 1, tile.stream), tile, line, first, count, kind, out);
  });
}

void sum_runs(Precision precision, const void* values, Row runs, int length, double* totals, cudaStream_t stream) {
  const Grid grid{dim3(static_cast<unsigned>(runs)), warp_lanes, warp_lanes * sizeof(double), stream};
  with_real(precision, [&]<class Real>(Real /*type*/) {
    launch(run_sum_kernel<Real>, grid, static_cast<const Real*>(values), length, totals);
  });
}

void add_slices(const Tile& tile, const SliceSums& slices, const int* targets, double* sums, Row set_stride) {
  const Grid grid = thread_each(static_cast<Row>(slices.entries) * slices.lines * tile.sets, 1, tile.stream);
  with_real(slices.precision, [&]<class Real>(Real /*type*/) {
    launch(slice_kernel<Real>, grid, slices, tile.sets, targets, sums, set_stride);
  });
}

}  // namespace cumix::cuda
