#include "kernels/cuda/graph.hpp"

#include <exception>

namespace cumix::cuda {

// In the thread-local mode, what other threads of the program do with CUDA is their own affair.
Graph::Graph(const Context& context, const std::function<void()>& queue_work) : stream_(context.stream()) {
  const std::lock_guard lock(recording_mutex());
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "recording a graph");
  std::exception_ptr failure;
  try {
    queue_work();
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream_, &graph);
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(graph, cudaGraphDestroy);
  if (failure) {
    cudaGetLastError();
    std::rethrow_exception(failure);
  }
  check(status, "recording a graph");
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0), "preparing a graph");
  executable_.reset(executable);
}

void Graph::replay() const { check(cudaGraphLaunch(executable_.get(), stream_), "launching a graph"); }

}  // namespace cumix::cuda
