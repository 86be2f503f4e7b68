#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/cuda/step_kernels.hpp"
#include "kernels/cuda/views.cuh"

namespace cumix::cuda {
namespace {

constexpr int most_slice_warps = 32;

template <class Stage, class Real>
__device__ void run_stage(const Stage& stage, const Tile& /*tile*/, const TileThread<Real>& thread, Real weight) {
  stage(thread.work, weight);
}

template <class Real>
__device__ void run_stage(const LoadStep& step, const Tile& /*tile*/, const TileThread<Real>& thread, Real /*weight*/) {
  for (int j = 0; j < step.count; ++j) {
    thread.work[step.first_line + j] = step.first_slot < 0 ? Real(step.filler) : thread.data[step.first_slot + j];
  }
}

template <class Real>
__device__ void run_stage(const UniformStep& step, const Tile& tile, const TileThread<Real>& thread, Real /*weight*/) {
  const Row row = tile.origin + thread.row;
  const Row index = tile.groups.starts != nullptr && thread.real ? tile.groups.of(row) : row;
  thread.work[step.line] = static_cast<Real>(thread.key(tile).uniform(index));
}

template <class Real>
__device__ void run_stage(const GatherStep& step, const Tile& tile, const TileThread<Real>& thread, Real /*weight*/) {
  const Row row = tile.origin + thread.row;
  const Row group = thread.real ? tile.groups.of(row) : tile.groups.first;
  thread.work[step.lead] = Real(tile.groups.starts[group] == row ? 1 : 0);
  for (int j = 0; j < step.count; ++j) {
    thread.work[step.first_line + j] = static_cast<Real>(tile.groups.sum(thread.set, j, group));
  }
}

/// What an AnyStage holds for a kind of step; void if it never holds that kind.
template <class Kind>
struct Held {
  using Type = std::conditional_t<RowStep<Kind>, Kind, void>;
};

template <class Stage>
struct Held<StageStep<Stage>> {
  using Type = Stage;
};

template <std::size_t kind, class Real>
__device__ void run_kind(const AnyStage& any, const Tile& tile, const TileThread<Real>& thread, Real weight) {
  using Stage = typename Held<std::variant_alternative_t<kind, Step>>::Type;
  if constexpr (!std::is_void_v<Stage>) {
    Stage stage;
    memcpy(static_cast<void*>(&stage), any.words, sizeof(Stage));
    run_stage(stage, tile, thread, weight);
  }
}

template <class Real, std::size_t... kinds>
__device__ void run_any(const AnyStage& any, const Tile& tile, const TileThread<Real>& thread, Real weight,
                        std::index_sequence<kinds...> /*all*/) {
  ((any.kind == kinds ? run_kind<kinds>(any, tile, thread, weight) : void()), ...);
}

template <class Real>
__global__ void __launch_bounds__(block_threads, 1) stage_kernel(const Tile tile, const AnyStage* stages, int count) {
  const TileThread<Real> thread(tile);
  if (!thread.active) {
    return;
  }
  const Real weight = thread.weight(tile);
  CUMIX_ROLLED
  for (int index = 0; index < count; ++index) {
    const AnyStage any = stages[index];
    run_any(any, tile, thread, weight, std::make_index_sequence<std::variant_size_v<Step>>());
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
__global__ void export_kernel(const Tile tile, int line, Export kind, double* out) {
  const Row index = thread_index();
  if (index >= tile.end_row - tile.first_row) {
    return;
  }
  const Row start = static_cast<Row>(tile.places[line]) * tile.sets * tile.rows;
  double value = static_cast<const Real*>(tile.work)[start + tile.first_row + index];
  if (kind != Export::values) {
    // Adding 0 turns -0 into 0, which a radix sort might tell apart.
    value = std::isnan(value) ? -HUGE_VAL : (kind == Export::highest_first ? -value : value) + 0.0;
  }
  out[index] = value;
}

template <class Real>
__global__ void deliver_kernel(const Tile tile, const int* lines, const Target* targets, int count, const Row* places) {
  const TileThread<Real> thread(tile);
  if (thread.real) {
    const Row row = tile.origin + thread.row;
    const Row place = places == nullptr ? row : places[row];
    for (int j = 0; j < count; ++j) {
      targets[j].put(place, thread.work[lines[j]]);
    }
  }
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

/// A block has 32 sums, and its warps take the slices in turn.
template <class Real>
__global__ void __launch_bounds__(most_slice_warps* warp_lanes)
    slice_kernel(const SliceSums slices, int sets, const int* targets, double* sums, Row set_stride) {
  const auto warps = static_cast<int>(blockDim.x / warp_lanes);
  const auto warp = static_cast<int>(threadIdx.x / warp_lanes);
  const Row index = static_cast<Row>(blockIdx.x) * warp_lanes + threadIdx.x % warp_lanes;
  const Row column = index / slices.entries;
  const Row entry = index % slices.entries;
  const bool active = column < static_cast<Row>(slices.lines) * sets;
  double sum = 0;
  if (active) {
    const Real* values = static_cast<const Real*>(slices.values) + column * slices.column_stride + entry;
    for (int slice = warp; slice < slices.slices; slice += warps) {
      sum += values[slice * slices.slice_stride];
    }
  }
  auto* const shares = shared_memory<double>() + threadIdx.x;
  *shares = sum;
  __syncthreads();
  if (active && warp == 0) {
    for (int other = 1; other < warps; ++other) {
      sum += shares[other * warp_lanes];
    }
    sums[column % sets * set_stride + targets[column / sets] + entry] += sum;
  }
}

}  // namespace

void run_stages(const Tile& tile, const AnyStage* stages, int count) {
  with_real(tile.precision,
            [&]<class Real>(Real /*type*/) { launch(stage_kernel<Real>, tile.grid(), tile, stages, count); });
}

void write_intercepts(const Tile& tile, int first, int count, const void* intercepts) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(intercept_kernel<Real>, tile.grid(), tile, first, count, static_cast<const Real*>(intercepts));
  });
}

void export_line(const Tile& tile, int line, Export kind, double* out) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(export_kernel<Real>, thread_each(tile.end_row - tile.first_row, 1, tile.stream), tile, line, kind, out);
  });
}

void deliver_lines(const Tile& tile, const int* lines, const Target* targets, int count, const Row* places) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(deliver_kernel<Real>, tile.grid(), tile, lines, targets, count, places);
  });
}

void sum_runs(Precision precision, const void* values, Row runs, int length, double* totals, cudaStream_t stream) {
  const Grid grid{dim3(static_cast<unsigned>(runs)), warp_lanes, warp_lanes * sizeof(double), stream};
  with_real(precision, [&]<class Real>(Real /*type*/) {
    launch(run_sum_kernel<Real>, grid, static_cast<const Real*>(values), length, totals);
  });
}

void add_slices(const Tile& tile, const SliceSums& slices, const int* targets, double* sums, Row set_stride) {
  const Row blocks = divide_up<Row>(static_cast<Row>(slices.entries) * slices.lines * tile.sets, warp_lanes);
  const int threads = std::min(divide_up(slices.slices, 16), most_slice_warps) * warp_lanes;
  const Grid grid{dim3(static_cast<unsigned>(blocks)), threads, threads * sizeof(double), tile.stream};
  with_real(slices.precision, [&]<class Real>(Real /*type*/) {
    launch(slice_kernel<Real>, grid, slices, tile.sets, targets, sums, set_stride);
  });
}

}  // namespace cumix::cuda
