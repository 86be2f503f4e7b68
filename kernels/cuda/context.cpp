#include "kernels/cuda/context.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "cumix/error.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/blas.hpp"

namespace cumix::cuda {
namespace {

std::string advice(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "; free some GPU memory, or use single precision or the CPU";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return "; rebuild with this GPU in CMAKE_CUDA_ARCHITECTURES";
    case cudaErrorInvalidDevice:
      return "; `cumix devices` lists the GPUs";
    default:
      return "";
  }
}

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  const std::string doing = "opening cuda:" + std::to_string(device);
  check(cudaDeviceGetAttribute(&value, which, device), doing.c_str());
  return value;
}

/// For destructors, which cannot report a failure: runs the action with the device current.
template <class Action>
void release_on(int device, Action action) {
  int previous = device;
  cudaGetDevice(&previous);
  cudaSetDevice(device);
  action();
  cudaSetDevice(previous);
  cudaGetLastError();
}

void* allocate_plainly(std::size_t bytes) {
  void* memory = nullptr;
  const std::string doing = "allocating " + std::to_string(divide_up<std::size_t>(bytes, 1 << 20)) + " MiB";
  check(cudaMalloc(&memory, bytes), doing.c_str());
  return memory;
}

class Recycler final : public Allocator {
 public:
  ~Recycler() override { release(); }

  /// Many idle blocks that do not fit mean that the sizes have changed, so they then go back, as they do when memory
  /// is short.
  void* allocate(std::size_t bytes, int gpu, void* /*stream*/) override {
    const std::lock_guard lock(mutex_);
    if (const auto node = idle_.extract(bytes)) {
      return node.mapped();
    }
    gpu_ = gpu;
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the GPU's memory");
    if (idle_.size() > 32 || bytes > free / 2) {
      release();
    }
    return allocate_plainly(bytes);
  }

  void deallocate(void* memory, std::size_t bytes, int /*gpu*/, void* /*stream*/) noexcept override {
    const std::lock_guard lock(mutex_);
    idle_.emplace(bytes, memory);
  }

 private:
  void release() {
    const std::lock_guard lock(recording_mutex());
    for (const auto& entry : std::exchange(idle_, {})) {
      release_on(gpu_, [&] { cudaFree(entry.second); });
    }
  }

  std::mutex mutex_;
  std::multimap<std::size_t, void*> idle_;
  int gpu_ = 0;
};

/// That of the thread's innermost Turn.
thread_local const std::shared_ptr<const Lane>* current_lane = nullptr;

}  // namespace

class Lane {
 public:
  explicit Lane(Placement given) : placement(std::move(given)), stream(static_cast<cudaStream_t>(placement.stream)) {
    if (stream == nullptr) {
      check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    }
  }
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  ~Lane() {
    if (placement.stream == nullptr) {
      release_on(placement.device, [&] { cudaStreamDestroy(stream); });
    }
  }

  [[nodiscard]] void* allocate(std::size_t bytes) const {
    if (!placement.allocator) {
      return allocate_plainly(bytes);
    }
    void* const memory = placement.allocator->allocate(bytes, placement.device, stream);
    if (memory == nullptr) {
      throw DeviceError("the allocator has no " + std::to_string(bytes) + " bytes of GPU memory");
    }
    if (reinterpret_cast<std::uintptr_t>(memory) % 256 != 0) {
      deallocate(memory, bytes);
      throw InputError("the allocator must return memory that is aligned to 256 bytes");
    }
    return memory;
  }

  void deallocate(void* memory, std::size_t bytes) const {
    release_on(placement.device, [&] {
      cudaStreamSynchronize(stream);
      if (placement.allocator) {
        placement.allocator->deallocate(memory, bytes, placement.device, stream);
      } else {
        const std::lock_guard lock(recording_mutex());  // It waits for the device.
        cudaFree(memory);
      }
    });
  }

  const Placement placement;
  cudaStream_t stream;
};

std::shared_ptr<Allocator> make_recycler() { return std::make_shared<Recycler>(); }

std::recursive_mutex& recording_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

void wait_for_device() {
  const std::lock_guard lock(recording_mutex());
  check(cudaDeviceSynchronize(), "waiting for the data");
}

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) {
    cudaGetLastError();  // Or the next launch would report the same error as its own.
    throw DeviceError(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status) + advice(status));
  }
}

CurrentDevice::CurrentDevice(int device) : device_(device) {
  check(cudaGetDevice(&previous_), "asking for the current GPU");
  check(cudaSetDevice(device), "selecting the GPU");
}

CurrentDevice::~CurrentDevice() {
  if (previous_ != device_) {
    cudaSetDevice(previous_);
  }
}

void Buffer::Free::operator()(void* memory) const { lane->deallocate(memory, bytes); }

void Buffer::reserve_bytes(std::size_t bytes) {
  if (bytes > (memory_ ? memory_.get_deleter().bytes : 0)) {
    memory_.reset();
    memory_ = {(*current_lane)->allocate(bytes), Free{*current_lane, bytes}};
  }
}

Turn::Turn(Context& context)
    : lock_(context.mutex_), device_(context.device), outer_(std::exchange(current_lane, &context.lane_)) {}

Turn::~Turn() { current_lane = outer_; }

Context::Context(const Placement& placement)
    : device(placement.device),
      multiprocessors(attribute(cudaDevAttrMultiProcessorCount, device)),
      cache_bytes(attribute(cudaDevAttrL2CacheSize, device)),
      most_shared_bytes(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)) {
  const CurrentDevice current(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's memory");
  scratch_bytes = total / 128;
  lane_ = std::make_shared<Lane>(placement);
  stream_ = lane_->stream;
}

Context::~Context() {
  release_on(device, [&] {
    cudaStreamSynchronize(stream_);
    const std::lock_guard lock(recording_mutex());  // Closing cuBLAS waits for the device.
    blas_.reset();
  });
}

const Placement& Context::placement() const { return lane_->placement; }

const Blas& Context::blas() {
  if (!blas_) {
    blas_ = std::make_unique<Blas>(stream_);
  }
  return *blas_;
}

void Context::upload(const void* from, std::size_t bytes, void* to) const {
  if (bytes > 0) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_), "copying to the GPU");
  }
}

const std::byte* Context::upload_coefficients(std::vector<double> values, Precision precision) {
  exact_ = std::move(values);
  const void* from = exact_.data();
  if (precision == Precision::float32) {
    rounded_.assign(exact_.begin(), exact_.end());
    from = rounded_.data();
  }
  const std::size_t bytes = exact_.size() * real_bytes(precision);
  upload(from, bytes, coefficients_.reserve<std::byte>(bytes));
  return coefficients_.data<std::byte>();
}

void Context::copy(const void* from, std::size_t bytes, void* to) const {
  if (bytes > 0) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_), "copying within the GPU");
  }
}

void Context::zero(void* memory, std::size_t bytes) const {
  check(cudaMemsetAsync(memory, 0, bytes, stream_), "clearing GPU memory");
}

void Context::wait() const { check(cudaStreamSynchronize(stream_), "running on the GPU"); }

}  // namespace cumix::cuda
