#include "kernels/cuda/algorithms.hpp"
#include "kernels/cuda/sweep_kernels.hpp"
#include "kernels/cuda/views.cuh"

namespace cumix::cuda {
namespace {

/// A block takes one run of one column.
__global__ void total_kernel(const Runs runs, Totals* totals) {
  const Row run = blockIdx.x % runs.count;
  const double* column = runs.values + blockIdx.x / runs.count * runs.column_stride;
  const Row first = runs.starts == nullptr ? runs.rows * run / runs.count : runs.starts[run];
  const Row end = runs.starts == nullptr ? runs.rows * (run + 1) / runs.count : runs.starts[run + 1];
  Totals own = Totals::none();
  for (Row i = first + threadIdx.x; i < end; i += blockDim.x) {
    const double value = column[(runs.order == nullptr ? i : runs.order[i]) * runs.row_stride];
    own.add({value * runs.factor, value * value, value, value});
  }
  auto* all = shared_memory<Totals>();
  all[threadIdx.x] = own;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (unsigned thread = 1; thread < blockDim.x; ++thread) {
      own.add(all[thread]);
    }
    totals[blockIdx.x] = own;
  }
}

__global__ void start_kernel(const double* keys, Row count, Row levels, Row* starts) {
  if (const Row level = thread_index(); level <= levels) {
    starts[level] = count_below(keys, count, static_cast<double>(level));
  }
}

__global__ void mark_kernel(const double* keys, Row count, int* marks) {
  if (const Row i = thread_index(); i <= count) {
    marks[i] = i < count && (i == 0 || keys[i] != keys[i - 1]) ? 1 : 0;
  }
}

__global__ void firsts_kernel(const double* keys, Row count, const int* ranks, double* firsts) {
  if (const Row i = thread_index(); i < count && ranks[i + 1] > ranks[i]) {
    firsts[ranks[i]] = keys[i];
  }
}

__global__ void translate_kernel(const double* values, Row count, const Translation translation, int* codes) {
  if (const Row row = thread_index(); row < count) {
    codes[row] = translation(values[row]);
  }
}

}  // namespace

void total_runs(const Runs& runs, Totals* totals, cudaStream_t stream) {
  const int threads = runs.rows / runs.count > 1024 ? block_threads : warp_lanes;
  const Grid grid{dim3(static_cast<unsigned>(runs.count * runs.columns)), threads, threads * sizeof(Totals), stream};
  launch(total_kernel, grid, runs, totals);
}

void find_starts(const double* keys, Row count, Row levels, Row* starts, cudaStream_t stream) {
  launch(start_kernel, thread_each(levels + 1, 1, stream), keys, count, levels, starts);
}

void copy_distinct(const double* keys, Row count, int* ranks, double* firsts, cudaStream_t stream) {
  launch(mark_kernel, thread_each(count + 1, 1, stream), keys, count, ranks);
  running_sums(ranks, count + 1, stream);
  launch(firsts_kernel, thread_each(count, 1, stream), keys, count, ranks, firsts);
}

void translate(const double* values, Row count, Translation translation, int* codes, cudaStream_t stream) {
  launch(translate_kernel, thread_each(count, 1, stream), values, count, translation, codes);
}

}  // namespace cumix::cuda
