#pragma once

#include "kernels/cuda/training_kernels.hpp"
#include "kernels/cuda/views.cuh"

// The device's code for a StepJob, for blocks of step_threads.

namespace cumix::cuda {

/// Each needs all of the one before it.
enum class Phase : std::uint8_t { pull_back, judge, update, shrink, pack };

/// Calls action(index) for this thread's share of so many.
template <class Action>
__device__ __forceinline__ void for_own(int count, Action action) {
  CUMIX_ROLLED
  for (unsigned index = blockIdx.x * blockDim.x + threadIdx.x; index < static_cast<unsigned>(count);
       index += gridDim.x * blockDim.x) {
    action(static_cast<int>(index));
  }
}

__device__ __forceinline__ void pull_back(const StepJob& job, double* scratch) {
  double squares = 0;
  for_own(job.pull_back.rows, [&](int index) {
    const double gradient = job.pull_back.row(index, job.sums);
    job.arrays.gradient[index] = gradient;
    squares += gradient * gradient;
  });
  constexpr unsigned root = 16;
  static_assert(root * root == step_threads);
  CUMIX_UNROLL
  for (const unsigned stride : {root, 1U}) {
    if (threadIdx.x < root * stride) {
      scratch[threadIdx.x] = squares;
    }
    __syncthreads();
    if (threadIdx.x < stride) {
      CUMIX_UNROLL
      for (unsigned other = 1; other < root; ++other) {
        squares += scratch[threadIdx.x + other * stride];
      }
    }
  }
  if (threadIdx.x == 0) {
    job.squares[blockIdx.x] = squares;
  }
}

__device__ __forceinline__ void judge(const StepJob& job) {
  double squares = 0;
  for (int block = 0; block < job.blocks; ++block) {
    squares += job.squares[block];
  }
  job.control->ledger.judge(job.optimiser, job.loss_factor, job.sums[0], squares);
  job.control->key = job.control->shuffle.dropout_key(++job.control->batch);
}

template <class Real>
__device__ __forceinline__ void run_phase(const StepJob& job, Phase phase, double* scratch) {
  const Ledger& ledger = job.control->ledger;
  if (phase == Phase::pull_back) {
    pull_back(job, scratch);
  } else if (phase == Phase::judge) {
    for_own(1, [&](int /*only*/) { judge(job); });
  } else if (phase == Phase::update && ledger.moves) {
    with_rule(job.optimiser.rule, [&]<Rule rule>() {
      for_own(job.pull_back.rows, [&](int index) { update<rule, double>(job.arrays, job.optimiser, ledger, index); });
    });
  } else if (phase == Phase::shrink && ledger.moves) {
    for_own(job.arrays.groups, [&](int group) { shrink_group(job.arrays, ledger, group); });
  } else if (phase == Phase::pack) {
    const double* const values = job.arrays.at(ledger.current, Field::value);
    for_own(job.packing.rows, [&](int index) {
      static_cast<Real*>(job.packed)[index] = static_cast<Real>(job.packing.row(index, values));
    });
  }
}

/// More than one phase needs a grid of one block. `scratch` is shared memory, with a number for each thread.
template <class Real>
__device__ __forceinline__ void run_phases(const StepJob& job, Phase first, Phase last, double* scratch) {
  CUMIX_UNROLL
  for (const Phase phase : {Phase::pull_back, Phase::judge, Phase::update, Phase::shrink, Phase::pack}) {
    if (phase >= first && phase <= last) {
      run_phase<Real>(job, phase, scratch);
      __syncthreads();
    }
  }
}

}  // namespace cumix::cuda
