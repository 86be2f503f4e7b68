#include "kernels/cuda/step_kernels.hpp"
#include "kernels/cuda/views.cuh"
#include "kernels/distribution/functionals.hpp"

namespace cumix::cuda {
namespace {

template <class Real>
__global__ void __launch_bounds__(block_threads, 1)
    distribution_kernel(const Tile tile, const DistributionStage stage, const DistributionPart* parts) {
  const TileThread<Real> thread(tile);
  if (thread.real) {
    run_functional(stage, parts, thread.data, thread.work, thread.key(tile), tile.origin + thread.row);
  }
}

}  // namespace

void run_distribution(const Tile& tile, const DistributionStage& stage, const DistributionPart* parts) {
  with_real(tile.precision,
            [&]<class Real>(Real /*type*/) { launch(distribution_kernel<Real>, tile.grid(), tile, stage, parts); });
}

}  // namespace cumix::cuda
