// Rows that stay on the host, and training that is taken up again.

#include <gmock/gmock.h>

#include "tests/cuda/support.hpp"

namespace cumix::testing {
namespace {

using Streamed = GpuTest;

std::unique_ptr<Engine> streamed(const Problem& problem, Precision precision, std::size_t chunk_bytes) {
  return cuda::make_streamed_engine(cpu::make_engine(problem.source, problem.recipe, {precision, 1}), {test_device()},
                                    chunk_bytes);
}

std::vector<Row> all_rows(const Problem& problem) {
  std::vector<Row> rows(problem.recipe.rows);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

TEST_F(Streamed, SumsAreThoseOfTheCpu) {
  Problem problem({repeated(2, "normal"), 700, 3, true, true, "", 1}, 2);
  for (const bool levels : {false, true}) {
    if (levels) {
      problem.spread_levels(3, 9);
      problem.add_indexed(0, 3, IndexedTerm::none, 9);
    }
    for (const Precision precision : both_precisions) {
      const SumRequest request{levels ? Curvature::scoring : Curvature::none};
      expect_close(sums_of(*streamed(problem, precision, 5000), problem, request),
                   sums_of(*on_cpu(problem), problem, request), precision, 700);
    }
  }
}

TEST_F(Streamed, GroupsStayWholeAndSmallCopiesMoveToTheDevice) {
  Problem problem({repeated(2, "normal"), 300});
  problem.group({2, 1, 90, 7});
  const std::unique_ptr<Engine> all = streamed(problem, Precision::float64, 2500);
  const auto found = all->gather(all_rows(problem), {}, problem.group_starts);
  const auto expected = on_cpu(problem)->gather(all_rows(problem), {}, problem.group_starts);
  EXPECT_FALSE(cuda::is_resident(*found));
  expect_close(sums_of(*found, problem), sums_of(*expected, problem), Precision::float64, 300);

  const Output outputs[] = {{Output::Kind::posterior, 1}, {Output::Kind::log_density}};
  const auto outputs_of = [&](const Engine& engine) {
    std::vector<double> values(2 * 200);
    engine.prepare(plan_outputs(problem.layout, outputs))->write({problem.coefficients}, 50, 200, values);
    return values;
  };
  expect_close(outputs_of(*found), outputs_of(*expected), Precision::float64, 1);

  const std::vector<Row> few{7, 250, 3};
  EXPECT_TRUE(cuda::is_resident(*all->gather(few, {}, {})));
  EXPECT_EQ(all->gather(few, {}, {})->read(), on_cpu(problem)->gather(few, {}, {})->read());
}

TEST_F(Streamed, VariantsCrossWithTheirRows) {
  const Problem problem({repeated(2, "normal"), 200});
  const auto sums_on = [&](const Engine& engine) {
    const auto varied = engine.vary(engine.slots(), 3, [](int variant, std::span<double> weights) {
      std::iota(weights.begin(), weights.end(), variant);
    });
    const std::unique_ptr<Pass> pass = varied->prepare(plan_sums(problem.layout, {}));
    std::vector<double> sums(pass->plan().sums.size);
    pass->sum({.values = problem.coefficients, .variants = std::vector{2}}, sums);
    return sums;
  };
  expect_close(sums_on(*streamed(problem, Precision::float64, 4000)), sums_on(*on_cpu(problem)), Precision::float64,
               200);
}

TEST_F(Streamed, ATrainerGoesOnFromItsState) {
  const Problem problem({repeated(2, "normal"), 70});
  const std::unique_ptr<Engine> engine = on_gpu(problem);
  TrainingRequest request = plain_training(problem, 16);
  request.optimiser = {.rule = Rule::adam, .momentum = 0.8, .memory = 0.95, .epsilon = 1e-3};
  const std::unique_ptr<Trainer> first = engine->train(request);
  const std::unique_ptr<Trainer> second = engine->train(request);
  first->start(problem.coefficients);
  second->start(problem.coefficients);
  first->epoch({1}, 0.01);
  second->restore(first->state());
  EXPECT_EQ(second->epoch({2}, 0.01).theta, first->epoch({2}, 0.01).theta);
}

}  // namespace
}  // namespace cumix::testing
