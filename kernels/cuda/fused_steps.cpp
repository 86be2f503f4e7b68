#include "kernels/cuda/fused_steps.hpp"

#include <algorithm>
#include <utility>

namespace cumix::cuda {
namespace {

/// A larger batch is spread over the whole device, at the price of several launches for each step.
constexpr Row most_warp_tiles = 6;

}  // namespace

std::optional<FusedSteps> FusedSteps::make(const Context& context, const PassPlan& plan, Precision precision,
                                           Row rows) {
  std::optional<FusedModel> model = fuse(plan, precision);
  if (!model) {
    return std::nullopt;
  }
  const FusedKernel& kernel = *model->kernel;
  const Row tiles = divide_up<Row>(rows, fused_tile_rows);
  const Row fitting = (context.most_shared_bytes - kernel.steps_shared_bytes) / kernel.shared_bytes;
  const Row warps = std::min<Row>({tiles, fitting, step_threads / warp_lanes});
  if (tiles > most_warp_tiles * warps) {
    return std::nullopt;
  }
  check(cudaFuncSetAttribute(kernel.steps_function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(context.most_shared_bytes)),
        "loading a fused kernel");
  return FusedSteps(plan.layout, std::move(*model),
                    {.warps = static_cast<int>(warps), .batch_rows = static_cast<int>(tiles * fused_tile_rows)});
}

FusedSteps::FusedSteps(Layout layout, FusedModel model, StepRun run)
    : layout_(std::move(layout)), model_(std::move(model)), run_(run) {}

void FusedSteps::queue(const Store& store, const StepJob& step, Row batches) const {
  const FusedKernel& kernel = *model_.kernel;
  StepRun run = run_;
  run.rows = static_cast<int>(batches * run.batch_rows);
  const std::size_t shared_bytes = kernel.steps_shared_bytes + run.warps * kernel.shared_bytes;
  kernel.launch_steps({dim3(1), step_threads, shared_bytes, store.context->stream()},
                      describe_job(store, layout_, model_), step, run);
}

}  // namespace cumix::cuda
