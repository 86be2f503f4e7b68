#pragma once

#include <thrust/execution_policy.h>

#include "tests/executor/executor.hpp"

// Takes the place of kernels/cuda/thrust_policy.cuh. Thrust's device system here is its serial one.

namespace cumix::cuda {

/// The action may refer to its caller's variables, so it cannot wait in the queue.
template <class Scratch, class Action>
void with_policy(cudaStream_t stream, Scratch& /*scratch*/, Action action) {
  executor::queue(stream, [&] { action(thrust::device); });
  cudaStreamSynchronize(stream);
}

}  // namespace cumix::cuda
