#pragma once

#include <functional>
#include <memory>

#include "kernels/cuda/context.hpp"

namespace cumix::cuda {

/// Recorded work on a context's stream, which one call queues again. It is made and used inside a Turn.
class Graph {
 public:
  /// Records what `queue_work` queues, without running it. That must not wait, allocate or touch host memory. Every
  /// argument is recorded as it is now, so what changes between replays has to be in device memory.
  Graph(const Context& context, const std::function<void()>& queue_work);

  void replay() const;

 private:
  struct Destroy {
    void operator()(cudaGraphExec_t executable) const { cudaGraphExecDestroy(executable); }
  };

  cudaStream_t stream_;
  std::unique_ptr<CUgraphExec_st, Destroy> executable_;
};

}  // namespace cumix::cuda
