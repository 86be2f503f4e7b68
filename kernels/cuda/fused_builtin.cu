#include "kernels/cuda/fused_description.cuh"

namespace cumix::cuda {

std::span<const FusedKernel> builtin_kernels() {
  using Any = AnyFamily<FusedFamilies>;
  static const FusedKernel kernels[] = {
      describe_kernel<float, 16, 4, Any>(),
      describe_kernel<float, 32, 4, Any>(),
      describe_kernel<float, 16, 8, Any>(),
      describe_kernel<double, 16, 4, Any>(),
  };
  return kernels;
}

}  // namespace cumix::cuda
