#pragma once

#include "kernels/cuda/fused_steps.cuh"

namespace cumix::cuda {

template <auto kernel, class... Arguments>
void launch_kernel(const Grid& grid, const Arguments&... arguments) {
  launch(kernel, grid, arguments...);
}

/// Compiles the kernels of one shape.
template <class Real, int columns, int components, class Densities, int resident = 8>
FusedKernel describe_kernel() {
  using Warp = FusedWarp<Real, columns, components, Densities>;
  constexpr auto pass = fused_kernel<Real, columns, components, Densities, resident>;
  constexpr auto steps = steps_kernel<Real, Warp>;
  return {.shape = Warp::shape,
          .normal_only = std::is_same_v<Densities, OneFamily<families::Normal>>,
          .function = reinterpret_cast<const void*>(pass),
          .shared_bytes = sizeof(typename Warp::Shared),
          .launch = launch_kernel<pass, FusedJob>,
          .steps_function = reinterpret_cast<const void*>(steps),
          .steps_shared_bytes = sizeof(StepsShared<Real, Warp::shape>),
          .launch_steps = launch_kernel<steps, FusedJob, StepJob, StepRun>};
}

}  // namespace cumix::cuda
