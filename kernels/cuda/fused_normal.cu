#include "kernels/cuda/fused_description.cuh"

namespace cumix::cuda {

std::span<const FusedKernel> normal_kernels() {
  using Normal = OneFamily<families::Normal>;
  static const FusedKernel kernels[] = {
      describe_kernel<float, 16, 4, Normal, 12>(), describe_kernel<float, 32, 4, Normal>(),
      describe_kernel<float, 16, 8, Normal>(),     describe_kernel<float, 32, 8, Normal>(),
      describe_kernel<double, 16, 4, Normal>(),
  };
  return kernels;
}

}  // namespace cumix::cuda
