#include <algorithm>
#include <string>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/platform.cuh"

namespace cumix::cuda {
namespace {

__global__ void probe_kernel() {}

/// Machine code runs on later minor versions. Anything newer needs PTX that the driver can compile, and only then is
/// the driver asked, because that starts a context on the device.
bool has_code_for(const Device& device) {
  constexpr int built[] = {__CUDA_ARCH_LIST__};
  const int own = device.major * 100 + device.minor * 10;
  if (std::ranges::any_of(built, [&](int code) { return code / 100 == device.major && code <= own; })) {
    return true;
  }
  int previous = 0;
  if (own < std::ranges::min(built) || cudaGetDevice(&previous) != cudaSuccess) {
    return false;
  }
  cudaFuncAttributes attributes{};
  const bool loads = cudaSetDevice(device.index) == cudaSuccess &&
                     cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(probe_kernel)) == cudaSuccess;
  cudaSetDevice(previous);
  return loads;
}

std::string explain(cudaError_t status) {
  if (status == cudaErrorInsufficientDriver) {
    return "there is no NVIDIA driver, or it is too old for CUDA " + std::to_string(CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice || status == cudaSuccess) {
    return "the NVIDIA driver finds no GPU";
  }
  return std::string("CUDA does not start: ") + cudaGetErrorString(status);
}

}  // namespace

Inventory inventory() {
  Inventory result;
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  std::string why_none = explain(status);
  for (int index = 0; status == cudaSuccess && index < count; ++index) {
    cudaDeviceProp card{};
    if (const cudaError_t failure = cudaGetDeviceProperties(&card, index); failure != cudaSuccess) {
      why_none = explain(failure);
      continue;
    }
    const Device device{index, card.name, card.major, card.minor, card.multiProcessorCount, card.totalGlobalMem};
    if (has_code_for(device)) {
      result.devices.push_back(device);
    } else {
      why_none = "this build has no code for the " + device.name +
                 "; rebuild with -DCMAKE_CUDA_ARCHITECTURES=" + std::to_string(device.major * 10 + device.minor);
    }
  }
  if (!result.devices.empty()) {
    cudaGetDevice(&result.current);
  }
  cudaGetLastError();
  if (result.devices.empty()) {
    result.why_none = why_none;
  }
  return result;
}

std::size_t free_memory(int device) {
  const CurrentDevice current(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's memory");
  return free;
}

}  // namespace cumix::cuda
