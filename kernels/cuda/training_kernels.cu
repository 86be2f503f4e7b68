#include <algorithm>

#include "kernels/cuda/step_phases.cuh"

namespace cumix::cuda {
namespace {

/// Up to here one block runs all phases of a step in one launch, since a launch costs as much as a few more numbers for
/// each thread.
constexpr int one_block_numbers = 8 * step_threads;

__global__ void epoch_kernel(Control* control, const Shuffle shuffle, double rate) {
  control->shuffle = shuffle;
  control->batch = 0;
  control->key = shuffle.dropout_key(0);
  control->ledger.pace.rate = rate;
}

/// One block. Each thread takes a run of the batch's groups, and starts where the earlier threads' rows end.
__global__ void batch_group_kernel(const BatchJob job) {
  const Control& control = *job.control;
  const Row position = job.batches.first(control.batch);
  const Row count = job.batches.first(control.batch + 1) - position;
  const Row most = job.batches.most();
  const Row each = divide_up<Row>(most, blockDim.x);
  const Row first = threadIdx.x * each;
  const Row end = first + each < most ? first + each : most;
  Row rows = 0;
  for (Row group = first; group < end; ++group) {
    if (group < count) {
      const Row* const own = job.from_starts + control.shuffle[position + group];
      job.origins[group] = own[0];
      rows += own[1] - own[0];
    }
    job.to_starts[group + 1] = rows;
  }
  Row* const totals = shared_memory<Row>();
  totals[threadIdx.x] = rows;
  __syncthreads();
  Row before = 0;
  for (unsigned thread = 0; thread < threadIdx.x && first < end; ++thread) {
    before += totals[thread];
  }
  for (Row group = first; group < end; ++group) {
    job.to_starts[group + 1] += before;
  }
}

/// The stored row that goes to a row of the batch, or -1.
__device__ Row source_row(const BatchJob& job, Row row) {
  if (job.from_starts != nullptr) {
    const Row group = TileGroups{job.to_starts, 0, job.batches.most() + 1}.of(row);
    return group < job.batches.most() ? job.origins[group] + row - job.to_starts[group] : -1;
  }
  const Control& control = *job.control;
  const Row batch = control.batch + row / job.batch_rows;
  const Row position = job.batches.first(batch) + row % job.batch_rows;
  return batch < job.batches.count && position < job.batches.first(batch + 1) ? control.shuffle[position] : -1;
}

/// The grid's second dimension shares out the slots.
template <class Real>
__global__ void batch_kernel(const BatchJob job) {
  const Row row = thread_index();
  if (row >= job.to_rows) {
    return;
  }
  const Row source = source_row(job, row);
  const auto* const from = static_cast<const Real*>(job.from);
  for (Row slot = blockIdx.y; slot < job.to_slots; slot += gridDim.y) {
    static_cast<Real*>(job.to)[slot * job.to_stride + row] = source < 0 ? Real(0)
                                                             : slot < job.from_slots
                                                                 ? from[slot * job.from_stride + source]
                                                                 : Real(1);
  }
}

template <class Real>
__global__ void __launch_bounds__(step_threads, 1)
    step_kernel(const __grid_constant__ StepJob job, Phase first, Phase last) {
  run_phases<Real>(job, first, last, shared_memory<double>());
}

__global__ void state_kernel(const __grid_constant__ StepJob job, double* out) {
  const Ledger& ledger = job.control->ledger;
  for_own(1 + job.pull_back.rows, [&](int index) {
    out[index] =
        index == 0 ? static_cast<double>(ledger.undone) : job.arrays.at(ledger.current, Field::value)[index - 1];
  });
}

__global__ void map_kernel(const SparseView map, const double* x, double* out) {
  for_own(map.rows, [&](int index) { out[index] = map.row(index, x); });
}

void launch_phases(const StepJob& job, Phase first, Phase last, cudaStream_t stream) {
  const Grid grid{dim3(first == Phase::judge ? 1 : job.blocks), step_threads, step_threads * sizeof(double), stream};
  with_real(job.precision, [&]<class Real>(Real /*type*/) { launch(step_kernel<Real>, grid, job, first, last); });
}

}  // namespace

void begin_epoch(Control* control, const Shuffle& shuffle, double rate, cudaStream_t stream) {
  launch(epoch_kernel, {dim3(1), 1, 0, stream}, control, shuffle, rate);
}

void load_batch(const BatchJob& job, cudaStream_t stream) {
  if (job.from_starts != nullptr) {
    launch(batch_group_kernel, {dim3(1), block_threads, block_threads * sizeof(Row), stream}, job);
  }
  const Grid grid = thread_each(job.to_rows, std::min(divide_up(job.to_slots, 4), 256), stream);
  with_real(job.precision, [&]<class Real>(Real /*type*/) { launch(batch_kernel<Real>, grid, job); });
}

int step_blocks(const StepJob& job, int multiprocessors) {
  const int numbers = std::max(job.pull_back.rows, job.packing.rows);
  return numbers <= one_block_numbers ? 1 : std::min(divide_up(numbers, step_threads), 2 * multiprocessors);
}

void take_step(const StepJob& job, cudaStream_t stream) {
  if (job.blocks == 1) {
    launch_phases(job, Phase::pull_back, Phase::pack, stream);
    return;
  }
  for (const Phase phase : {Phase::pull_back, Phase::judge, Phase::update, Phase::shrink, Phase::pack}) {
    if (phase != Phase::shrink || job.arrays.groups > 0) {
      launch_phases(job, phase, phase, stream);
    }
  }
}

void pack_coefficients(const StepJob& job, cudaStream_t stream) {
  launch_phases(job, Phase::pack, Phase::pack, stream);
}

void export_state(const StepJob& job, double* out, cudaStream_t stream) {
  launch(state_kernel, thread_each(1 + job.pull_back.rows, 1, stream), job, out);
}

void apply_map(const SparseView& map, const double* x, double* out, cudaStream_t stream) {
  launch(map_kernel, thread_each(map.rows, 1, stream), map, x, out);
}

}  // namespace cumix::cuda
