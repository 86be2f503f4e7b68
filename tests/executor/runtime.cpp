// Stands in for libcudart, under the toolkit's own declarations. A call that is not here fails to link.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "tests/executor/executor.hpp"

struct CUgraph_st {
  int device = 0;
  std::vector<std::function<void()>> work;
};

/// A copy, so the graph may be destroyed, and one that a replay shares, so this may be too.
struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

struct CUstream_st {
  int device = 0;
  std::vector<std::function<void()>> work;
  std::unique_ptr<CUgraph_st> capture;  ///< Null unless it is capturing.
  bool relaxed = false;
  bool invalidated = false;
};

namespace cumix::executor {

Activity activity;

namespace {

constexpr std::size_t default_shared_bytes = 48 << 10;
constexpr std::size_t opt_in_shared_bytes = 227 << 10;

int current_device = 0;
cudaError_t last_error = cudaSuccess;
std::set<cudaStream_t> streams;
std::map<const void*, std::size_t> shared_limits;

cudaError_t require(bool condition, cudaError_t error) {
  last_error = condition ? last_error : error;
  return condition ? cudaSuccess : error;
}

cudaError_t require_device(int device) { return require(device >= 0 && device < device_count, cudaErrorInvalidDevice); }

void drain(cudaStream_t stream) {
  if (!stream->work.empty()) {
    const DeviceAccess access;
    for (const auto& work : std::exchange(stream->work, {})) {
      work();
    }
  }
}

void require_own_stream(cudaStream_t stream) {
  if (!streams.contains(stream)) {
    violation("work goes to the default stream, or to one that was destroyed");
  }
}

/// For a call that the capture of some streams prohibits: if one is capturing, the call fails and spoils that capture.
template <class Prohibits>
cudaError_t require_no_capture(Prohibits prohibits) {
  bool allowed = true;
  for (CUstream_st* stream : streams) {
    if (stream->capture && prohibits(stream)) {
      stream->invalidated = true;
      allowed = false;
    }
  }
  return require(allowed, cudaErrorStreamCaptureUnsupported);
}

/// What a graph cannot replay, such as an allocation, is allowed only in the relaxed mode.
cudaError_t require_safe_call() {
  return require_no_capture([](cudaStream_t stream) { return !stream->relaxed; });
}

}  // namespace

void violation(const char* rule) {
  std::fprintf(stderr, "executor: %s\n", rule);
  std::abort();
}

cudaError_t queue(cudaStream_t stream, std::function<void()> work) {
  require_own_stream(stream);
  if (stream->device != current_device) {
    violation("work goes to a stream whose device is not the current one");
  }
  (stream->capture ? stream->capture->work : stream->work).push_back(std::move(work));
  return require(!stream->invalidated, cudaErrorStreamCaptureInvalidated);
}

void queue_kernel(const void* kernel, dim3 blocks, int threads, std::size_t shared_bytes, cudaStream_t stream,
                  std::function<void()> thread_body) {
  const bool fits = threads >= 1 && threads <= 1024 && blocks.x >= 1 && blocks.x < 1U << 31 && blocks.y >= 1 &&
                    blocks.y <= 65535 && blocks.z >= 1 && blocks.z <= 65535;
  const std::size_t shared_limit = shared_limits.contains(kernel) ? shared_limits[kernel] : default_shared_bytes;
  if (require(fits, cudaErrorInvalidConfiguration) == cudaSuccess &&
      require(shared_bytes <= shared_limit, cudaErrorInvalidValue) == cudaSuccess) {
    ++activity.kernels;
    queue(stream, [=, body = std::move(thread_body)] { run_grid(kernel, blocks, threads, shared_bytes, body); });
  }
}

}  // namespace cumix::executor

using namespace cumix::executor;

// The names are the toolkit's, and the sanitizers'.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)

extern "C" const char* __tsan_default_options() { return "halt_on_error=1"; }

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation           ? "out of memory"
         : error == cudaErrorInvalidDevice            ? "invalid device ordinal"
         : error == cudaErrorStreamCaptureUnsupported ? "not permitted while a stream is capturing"
         : error == cudaErrorStreamCaptureInvalidated ? "an earlier error invalidated the capture"
         : error == cudaErrorInvalidConfiguration     ? "invalid configuration argument"
                                                      : "invalid argument";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = device_count;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  const cudaError_t status = require_device(device);
  current_device = status == cudaSuccess ? device : current_device;
  return status;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int device) {
  *card = {};
  std::snprintf(card->name, sizeof(card->name), "test executor");
  card->major = 9;
  card->multiProcessorCount = multiprocessors;
  card->totalGlobalMem = memory_bytes;
  return require_device(device);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
  if (which == cudaDevAttrMultiProcessorCount) {
    *value = multiprocessors;
  } else if (which == cudaDevAttrL2CacheSize) {
    *value = cache_bytes;
  } else if (which == cudaDevAttrMaxSharedMemoryPerBlockOptin) {
    *value = opt_in_shared_bytes;
  } else {
    violation("there is no stand-in for this device attribute");
  }
  return require_device(device);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  *attributes = {};
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute which, int value) {
  if (which == cudaFuncAttributeMaxDynamicSharedMemorySize && value <= opt_in_shared_bytes) {
    shared_limits[kernel] = value;
    return cudaSuccess;
  }
  return require(which == cudaFuncAttributePreferredSharedMemoryCarveout && value >= -1 && value <= 100,
                 cudaErrorInvalidValue);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*kernel*/, int /*threads*/,
                                                          std::size_t /*shared_bytes*/) {
  *blocks = resident_blocks;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = memory_bytes;
  *free = memory_bytes - allocated_bytes(current_device);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (const cudaError_t status = require_safe_call(); status != cudaSuccess) {
    return status;
  }
  *memory = allocate(current_device, bytes);
  return require(*memory != nullptr, cudaErrorMemoryAllocation);
}

cudaError_t cudaFree(void* memory) {
  if (const cudaError_t status = require_safe_call(); status != cudaSuccess) {
    return status;
  }
  cudaDeviceSynchronize();
  --activity.device_waits;
  return require(memory == nullptr || release(memory), cudaErrorInvalidValue);
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  *memory = std::memset(new std::byte[bytes], 0xff, bytes);
  return require_safe_call();
}

cudaError_t cudaFreeHost(void* memory) {
  delete[] static_cast<std::byte*>(memory);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  *attributes = {};
  attributes->device = device_of(pointer, 1);
  attributes->type = attributes->device < 0 ? cudaMemoryTypeUnregistered : cudaMemoryTypeDevice;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if ((device_of(to, bytes) >= 0) != to_device || (device_of(from, bytes) >= 0) != from_device) {
    violation("a copy leaves its allocation, or does not go in the direction that it names");
  }
  if (to_device != from_device) {
    ++activity.transfers;
    (to_device ? activity.bytes_to_device : activity.bytes_to_host) += static_cast<long>(bytes);
    require_own_stream(stream);
    if (stream->capture) {
      violation("a graph would copy to or from pageable host memory, whatever that holds by the time of a replay");
    }
  }
  return queue(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  if (device_of(memory, bytes) < 0) {
    violation("a memset leaves its allocation");
  }
  return queue(stream, [=] { std::memset(memory, value, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st{current_device};
  streams.insert(*stream);
  ++activity.streams;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  require_own_stream(stream);
  ++activity.waits;
  const cudaError_t status = require_no_capture([&](cudaStream_t capturing) { return capturing == stream; });
  if (status == cudaSuccess) {
    drain(stream);
  }
  return status;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  ++activity.device_waits;
  ++activity.waits;
  const cudaError_t status = require_no_capture([](cudaStream_t stream) { return stream->device == current_device; });
  for (CUstream_st* stream : streams) {
    if (stream->device == current_device && status == cudaSuccess) {
      drain(stream);
    }
  }
  return status;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  require_own_stream(stream);
  const cudaError_t status = require(!stream->capture, cudaErrorIllegalState);
  if (status == cudaSuccess) {
    stream->capture = std::make_unique<CUgraph_st>(CUgraph_st{stream->device});
    stream->relaxed = mode == cudaStreamCaptureModeRelaxed;
  }
  return status;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  require_own_stream(stream);
  std::unique_ptr<CUgraph_st> captured = std::move(stream->capture);
  const cudaError_t status =
      captured ? require(!std::exchange(stream->invalidated, false), cudaErrorStreamCaptureInvalidated)
               : require(false, cudaErrorIllegalState);
  *graph = status == cudaSuccess ? captured.release() : nullptr;
  return status;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  if (flags != 0) {
    violation("there is no stand-in for the flags of a graph");
  }
  *executable = graph == nullptr ? nullptr : new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
  return require(graph != nullptr, cudaErrorInvalidValue);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  require_own_stream(stream);
  if (stream->capture || stream->device != executable->graph->device) {
    violation("a graph is launched into a capture, or on another device than its own");
  }
  ++activity.graphs;
  return queue(stream, [graph = executable->graph] {
    for (const auto& work : graph->work) {
      work();
    }
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  const cudaError_t status = require(graph != nullptr, cudaErrorInvalidValue);
  delete graph;
  return status;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  const cudaError_t status = require(executable != nullptr, cudaErrorInvalidValue);
  delete executable;
  return status;
}

// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
