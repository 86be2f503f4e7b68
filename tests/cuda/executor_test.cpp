// What only the executor can see of the engine, and the executor's own rules.

#include <gmock/gmock.h>

#include <numeric>

#include <cstdio>
#include "cumix/error.hpp"
#include "kernels/cuda/fused.hpp"
#include "kernels/cuda/graph.hpp"
#include "kernels/cuda/platform.cuh"
#include "tests/cuda/support.hpp"

namespace cumix::testing {
namespace {

executor::Activity activity_of(const Shape& shape, Precision precision, SumRequest request = {}, int sets = 1) {
  const Problem problem(shape, sets);
  const std::unique_ptr<Engine> engine = on_gpu(problem, precision);
  executor::activity = {};
  sums_of(*engine, problem, request);
  return executor::activity;
}

TEST(Paths, EachFusedKernelRunsItsShapeInTwoLaunches) {
  for (const auto kernels : {cuda::normal_kernels(), cuda::builtin_kernels()}) {
    for (const cuda::FusedKernel& kernel : kernels) {
      const Shape shape{repeated(kernel.shape.components, kernel.normal_only ? "normal" : "gamma"), 70,
                        kernel.shape.columns};
      const executor::Activity activity = activity_of(shape, kernel.shape.precision, {}, 3);
      EXPECT_EQ(activity.last_async_kernel, kernel.function);
      EXPECT_EQ(activity.kernels, 2);
      EXPECT_EQ(activity.matrix_products, 0);
    }
  }
}

// It prints the table of docs/gpu.md.
TEST(Paths, AnIterationWaitsOnceAndMovesOnlyItsSums) {
  const std::tuple<const char*, Shape, SumRequest> passes[] = {
      {"gradient, 16 columns, K=4", {repeated(4, "normal"), 16, 16}, {}},
      {"scoring, the same", {repeated(4, "normal"), 16, 16}, {Curvature::scoring, Tallies::brief}},
      {"gradient, 256 columns, K=16", {repeated(16, "normal"), 16, 256}, {}}};
  for (const auto& [name, shape, request] : passes) {
    const Problem problem(shape);
    const std::unique_ptr<Engine> engine = on_gpu(problem, Precision::float32);
    const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, request));
    std::vector<double> sums(pass->plan().sums.size);
    pass->sum({problem.coefficients}, sums);
    executor::activity = {};
    pass->sum({problem.coefficients}, sums);
    const executor::Activity& seen = executor::activity;
    std::printf("| %s | %ld | %ld | %ld | %ld | %ld |\n", name, seen.kernels, seen.matrix_products, seen.waits,
                seen.bytes_to_device, seen.bytes_to_host);
    EXPECT_EQ(seen.waits, 1) << name;
    EXPECT_LE(seen.bytes_to_host + seen.bytes_to_device, 32 * std::ssize(sums)) << name;
  }
}

TEST(Paths, EverythingElseGoesToCublas) {
  for (const executor::Activity& activity : {
           activity_of({repeated(2, "normal"), 70, 33}, Precision::float32),
           activity_of({repeated(5, "gamma"), 70, 17}, Precision::float32),
           activity_of({repeated(9, "normal"), 70, 2}, Precision::float32),
           activity_of({repeated(2, "normal"), 70, 17}, Precision::float64),
           activity_of({repeated(5, "normal"), 70, 2}, Precision::float64),
           activity_of({.families = repeated(2, "normal"), .second_response = "poisson"}, Precision::float32),
           activity_of({repeated(2, "normal")}, Precision::float32, {Curvature::scoring}),
           activity_of({repeated(2, "normal")}, Precision::float32, {Curvature::none, Tallies::brief}),
       }) {
    EXPECT_GT(activity.matrix_products, 0);
  }
}

TEST(Paths, SetsShareTheGeneralPathsLaunches) {
  const auto launches = [](int sets) {
    const executor::Activity activity =
        activity_of({repeated(2, "normal"), 60}, Precision::float64, {Curvature::scoring}, sets);
    return activity.kernels + activity.matrix_products;
  };
  EXPECT_EQ(launches(6), launches(1));
}

TEST(Training, AnEpochReadsBackOnceAndItsLaunchesDoNotGrowWithItsSteps) {
  Problem fused({repeated(2, "normal"), 70, 2});
  Problem general({repeated(2, "normal"), 70, 2, true, true, "", 1});
  general.spread_levels(2, 5);
  general.add_indexed(0, 2, IndexedTerm::none, 5);
  general.add_network({{0}, {0, 3}, Activation::relu, 0.5}, {3});
  general.group({2});
  for (const Problem* problem : {&fused, &general}) {
    std::vector<Row> all(problem->recipe.rows);
    std::iota(all.begin(), all.end(), 0);
    const std::unique_ptr<Engine> engine = on_gpu(*problem)->gather(all, {}, problem->group_starts);
    const auto epoch_of = [&](Row batch_rows) {
      TrainingRequest request = plain_training(*problem, batch_rows);
      request.watched = {engine.get(), engine.get()};
      const std::unique_ptr<Trainer> trainer = engine->train(request);
      trainer->start(problem->coefficients);
      executor::activity = {};
      trainer->epoch({1}, 0.01);
      return executor::activity;
    };
    const executor::Activity one_step = epoch_of(70);
    const executor::Activity many_steps = epoch_of(2);
    EXPECT_EQ(many_steps.transfers, 1);
    EXPECT_EQ(many_steps.waits, 1);
    EXPECT_EQ(many_steps.graphs, problem == &fused ? 0 : 3);
    EXPECT_EQ(many_steps.kernels, one_step.kernels);
    EXPECT_EQ(many_steps.matrix_products, one_step.matrix_products);
    EXPECT_EQ(many_steps.last_async_kernel != nullptr, problem == &fused);
  }
  EXPECT_EQ(executor::allocated_bytes(0), 0);
}

TEST(Devices, TheCallersDeviceStaysCurrentAndMemoryIsReturned) {
  const auto current = [] {
    int device = -1;
    cudaGetDevice(&device);
    return device;
  };
  const Problem problem({repeated(2, "normal")});
  std::unique_ptr<Engine> engine = cuda::make_engine(problem.source, problem.recipe, Precision::float64, {1});
  EXPECT_EQ(engine->device(), "cuda:1");
  sums_of(*engine->gather(engine->shuffled_rows({1}, 10), {}, {}), problem, {Curvature::outer});
  EXPECT_EQ(current(), 0);
  EXPECT_EQ(executor::allocated_bytes(0), 0);
  EXPECT_LT(cuda::free_memory(1), executor::memory_bytes);
  engine.reset();
  EXPECT_EQ(current(), 0);
  EXPECT_EQ(cuda::free_memory(1), executor::memory_bytes);
}

/// Reverses 64 numbers across two warps.
__global__ void reverse_kernel(double* out) {
  auto* shared = cuda::shared_memory<double>();
  shared[cuda::threadIdx.x] = cuda::threadIdx.x;
  cuda::__syncthreads();
  out[cuda::threadIdx.x] = shared[63 - cuda::threadIdx.x];
}

__global__ void add_kernel(double* total, double term) { *total += term; }

class Executor : public ::testing::Test {
 protected:
  cuda::Context context{cuda::Placement{}};
  cuda::Turn turn{context};
  double* memory = context.work.reserve<double>(64);
  std::vector<double> values = std::vector<double>(64);
};

TEST_F(Executor, FreshMemoryIsNanAndCopiesArriveAtTheWait) {
  cudaMemcpyAsync(values.data(), memory, sizeof(double), cudaMemcpyDeviceToHost, context.stream());
  EXPECT_EQ(values[0], 0);
  context.wait();
  EXPECT_TRUE(std::isnan(values[0]));
}

TEST_F(Executor, ABlockBarrierOrdersWarps) {
  cuda::launch(reverse_kernel, {dim3(1), 64, 512, context.stream()}, memory);
  context.fetch<double>(memory, values);
  EXPECT_EQ(values.front(), 63);
  EXPECT_EQ(values.back(), 0);
}

TEST_F(Executor, EnforcesLaunchLimits) {
  for (const cuda::Grid& grid : {cuda::Grid{dim3(0), 64, 512, context.stream()},
                                 {dim3(1, 65536), 64, 512, context.stream()},
                                 {dim3(1), 1025, 512, context.stream()},
                                 {dim3(1), 64, (48 << 10) + 1, context.stream()}}) {
    EXPECT_THROW(cuda::launch(reverse_kernel, grid, memory), Error);
  }
}

TEST_F(Executor, AGraphRunsOnlyWhenReplayedAndKeepsItsArguments) {
  double term = 2;
  context.zero(memory, sizeof(double));
  const cuda::Graph graph(context, [&] { cuda::launch(add_kernel, {dim3(1), 1, 0, context.stream()}, memory, term); });
  term = 100;
  context.fetch<double>(memory, values);
  EXPECT_EQ(values[0], 0);
  graph.replay();
  graph.replay();
  context.fetch<double>(memory, values);
  EXPECT_EQ(values[0], 4);
}

TEST_F(Executor, AWaitOrAnAllocationSpoilsACapture) {
  for (const std::function<cudaError_t()>& prohibited :
       std::vector<std::function<cudaError_t()>>{[&] { return cudaStreamSynchronize(context.stream()); },
                                                 cudaDeviceSynchronize, [&] { return cudaFree(memory); },
                                                 [] {
                                                   void* more = nullptr;
                                                   return cudaMalloc(&more, 8);
                                                 }}) {
    ASSERT_EQ(cudaStreamBeginCapture(context.stream(), cudaStreamCaptureModeThreadLocal), cudaSuccess);
    EXPECT_EQ(cudaStreamBeginCapture(context.stream(), cudaStreamCaptureModeThreadLocal), cudaErrorIllegalState);
    EXPECT_EQ(prohibited(), cudaErrorStreamCaptureUnsupported);
    EXPECT_EQ(cudaMemsetAsync(memory, 0, 8, context.stream()), cudaErrorStreamCaptureInvalidated);
    cudaGraph_t graph = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(context.stream(), &graph), cudaErrorStreamCaptureInvalidated);
    EXPECT_EQ(graph, nullptr);
    cudaGetLastError();
  }
  EXPECT_THROW(cuda::Graph(context, [&] { context.wait(); }), Error);
  EXPECT_NO_THROW(context.wait());
}

TEST_F(Executor, AGraphCannotCopyFromTheHost) {
  ::testing::FLAGS_gtest_death_test_style = "threadsafe";
  EXPECT_DEATH(cuda::Graph(context, [&] { context.upload(values.data(), 8, memory); }), "pageable");
}

TEST_F(Executor, TheHostCannotReadDeviceMemory) {
  ::testing::FLAGS_gtest_death_test_style = "threadsafe";
  EXPECT_DEATH(values[0] = *static_cast<volatile double*>(memory), "SEGV");
}

}  // namespace
}  // namespace cumix::testing
