// What needs the executor's stand-ins: a GPU that is short of memory, and NCCL.

#include <algorithm>
#include "host/model/device.hpp"
#include "kernels/cluster/rank_sweeper.hpp"
#include "kernels/cluster/ranks.hpp"
#include "tests/api/support.hpp"
#include "tests/cuda/support.hpp"
#include "tests/executor/executor.hpp"

namespace cumix::testing {
namespace {

/// It has no room for the first block, which is that of the rows.
class ShortOfMemory final : public Allocator {
 public:
  void* allocate(std::size_t bytes, int gpu, void* /*stream*/) override {
    return calls_++ == 0 ? nullptr : executor::allocate(gpu, bytes);
  }
  void deallocate(void* memory, std::size_t /*bytes*/, int /*gpu*/, void* /*stream*/) noexcept override {
    executor::release(memory);
  }

 private:
  int calls_ = 0;
};

TEST(Cluster, AFitThatRunsOutOfDeviceMemoryStreams) {
  const Data data = TwoLines(120)
                        .data()
                        .add_numbers("id", Simulator::column(120, [](int i) { return i % 50; }))
                        .add_numbers("kind", Simulator::column(120, [](int i) { return i % 3; }));
  const Description description{.responses = {{"y ~ s(x, k = 4, lambda = 1) + factor(kind)"}}, .group = "id"};
  Options options{{"cuda", 1}, "auto", 1};
  options.allocator = std::make_shared<ShortOfMemory>();
  executor::activity = {};
  const Summary found = fit(data, description, options).summary();
  EXPECT_GT(executor::activity.bytes_to_device, 20 * 120 * 6 * 8);
  EXPECT_EQ(found.device, "cuda:0");
  EXPECT_NEAR(found.loglik / fit(data, description, {{"cpu", 1}, "auto", 1}).summary().loglik, 1, 1e-9);
}

/// The first of two ranks whose every message is the same, as the stand-in for NCCL has it.
struct Twins final : Transport {
  Twins() { size = 2; }
  void sum(std::span<double> values) override { std::ranges::transform(values, values, values.begin(), std::plus()); }
  void least(std::span<std::int64_t> /*values*/) override {}
  std::vector<std::string> gather(std::string_view own) override { return std::vector(2, std::string(own)); }
  std::vector<std::string> exchange(const std::vector<std::string>& for_each) override {
    return std::vector(2, for_each[0]);
  }
  void abort(const std::string& message) override { FAIL() << message; }
};

TEST(Cluster, RanksOnGpusAddUpTheirPassesAndTheirBatches) {
  Ranks ranks(std::make_shared<Twins>());
  Watch watch("test");
  watch.ranks = &ranks;
  const Problem problem({repeated(2, "poisson"), 70});
  const auto sweeper = make_rank_sweeper(ranks, ranks.starts_of(70), nullptr);
  RowRecipe both = problem.recipe;
  both.rows *= 2;
  const std::unique_ptr<Engine> engine = make_engine(
      Hardware({"cuda", 1}, &watch), ChunkSource(problem.source.chunk(0), sweeper.get()), both, problem.layout, 1);
  EXPECT_EQ(engine->device(), "cuda:0");
  const double loglik = 2 * sums_of(*on_cpu(problem), problem)[0];
  EXPECT_NEAR(sums_of(*engine, problem)[0], loglik, 1e-8);

  TrainingRequest request = plain_training(problem, 32);
  request.watched = {engine.get()};
  const std::unique_ptr<Trainer> trainer = engine->train(request);
  ASSERT_EQ(trainer != nullptr, cuda::make_summer(ranks, 0) != nullptr);
  if (trainer) {
    EXPECT_EQ(trainer->batches().count, 5);
    EXPECT_NEAR(trainer->start(problem.coefficients).watched[0].log_likelihood, loglik, 1e-8);
  }
}

TEST(Cluster, TwoGpusWithTheSameRowsTrainAsOneDoes) {
  Ranks ranks(std::make_shared<Twins>());
  const Problem problem({repeated(2, "poisson"), 70});
  const std::unique_ptr<Engine> engine = on_gpu(problem);
  TrainingRequest alone = plain_training(problem, 16);
  alone.watched = {engine.get(), engine.get()};
  TrainingRequest shared = alone;
  shared.total_weight *= 2;
  shared.batches = 5;
  shared.summed = {true, false};
  if (shared.summer = cuda::make_summer(ranks, test_device()); !shared.summer) {
    GTEST_SKIP() << "this build has no NCCL";
  }
  const auto train = [&](const TrainingRequest& request) {
    const std::unique_ptr<Trainer> trainer = engine->train(request);
    trainer->start(problem.coefficients);
    return trainer->epoch({1}, 0.01);
  };
  const Standing expected = train(alone);
  const Standing found = train(shared);
  expect_close(found.theta, expected.theta, Precision::float64, 1);
  EXPECT_NEAR(found.watched[0].log_likelihood, 2 * expected.watched[0].log_likelihood, 1e-8);
  EXPECT_NEAR(found.watched[1].log_likelihood, expected.watched[1].log_likelihood, 1e-8);
}

}  // namespace
}  // namespace cumix::testing
