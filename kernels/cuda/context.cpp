#include "kernels/cuda/context.hpp"

#include <string>

#include "cumix/error.hpp"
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

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) {
    cudaGetLastError();  // Or the next launch would report the same error as its own.
    throw Error(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status) + advice(status));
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

void Buffer::Free::operator()(void* memory) const {
  release_on(device, [&] { cudaFree(memory); });
}

void Buffer::reserve_bytes(std::size_t bytes) {
  if (bytes <= bytes_) {
    return;
  }
  memory_.reset();
  bytes_ = 0;
  check(cudaGetDevice(&memory_.get_deleter().device), "asking for the current GPU");
  void* memory = nullptr;
  const std::string doing = "allocating " + std::to_string(divide_up<std::size_t>(bytes, 1 << 20)) + " MiB";
  check(cudaMalloc(&memory, bytes), doing.c_str());
  memory_.reset(memory);
  bytes_ = bytes;
}

Context::Context(int device)
    : device(device),
      multiprocessors(attribute(cudaDevAttrMultiProcessorCount, device)),
      cache_bytes(attribute(cudaDevAttrL2CacheSize, device)),
      most_shared_bytes(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)) {
  const CurrentDevice current(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's memory");
  scratch_bytes = total / 128;
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
}

Context::~Context() {
  release_on(device, [&] {
    cudaStreamSynchronize(stream_);
    blas_.reset();
    cudaStreamDestroy(stream_);
  });
}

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
