#pragma once

#include <thrust/execution_policy.h>

// Apart from platform.cuh because Thrust is slow to compile. The test executor replaces this header too.

namespace cumix::cuda {

/// Calls action(policy) with a Thrust policy that queues its work on the stream, and takes memory from `scratch`.
template <class Scratch, class Action>
void with_policy(cudaStream_t stream, Scratch& scratch, Action action) {
  action(thrust::cuda::par_nosync(scratch).on(stream));
}

}  // namespace cumix::cuda
