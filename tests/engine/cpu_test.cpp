#include <gtest/gtest.h>

#include <stdexcept>

#include "kernels/cpu/crew.hpp"
#include "kernels/cpu/engine.hpp"
#include "kernels/training/trainer.hpp"
#include "tests/engine/suite.hpp"

namespace cumix::testing {

std::vector<Backend> backends() {
  std::vector<Backend> result;
  for (const auto& [set, name] : {std::pair{cpu::InstructionSet::baseline, "baseline"},
                                  {cpu::InstructionSet::avx2, "avx2"},
                                  {cpu::InstructionSet::avx512, "avx512"}}) {
    if (cpu::supported(set)) {
      result.push_back({name, [set = set](const RowSource& source, const RowRecipe& recipe, Precision precision) {
                          return cpu::make_engine(source, recipe, {precision, 2, set});
                        }});
    }
  }
  return result;
}

namespace {

TEST(CpuEngine, ThreadCountDoesNotChangeABit) {
  const Problem problem({{"normal", "normal", "normal"}, 50'001, 4, true}, 3);
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    const auto sums_with = [&](int threads) {
      const std::unique_ptr<Engine> engine = cpu::make_engine(problem.source, problem.recipe, {precision, threads});
      const std::unique_ptr<Pass> pass =
          engine->prepare(plan_sums(problem.layout, {Curvature::observed, Tallies::all}));
      std::vector<double> sums(3 * pass->plan().sums.size);
      pass->sum({problem.coefficients}, sums);
      return std::pair(sums, engine->shuffled_rows({3}, 500));
    };
    const auto alone = sums_with(1);
    EXPECT_EQ(sums_with(2), alone);
    EXPECT_EQ(sums_with(7), alone);
  }
}

TEST(CpuEngine, ThreadCountDoesNotChangeABitOfSumsByLevel) {
  Problem problem({times(2, "normal"), 150'001, 4, true, true, "", 2}, 2);
  problem.spread_levels(4, 20'000);
  problem.spread_levels(5, 100);
  problem.add_indexed(0, 4, IndexedTerm::none, 20'000);
  problem.add_indexed(2, 4, 1, 20'000);
  problem.add_indexed(5, 5, IndexedTerm::none, 100);
  const auto sums_with = [&](int threads) {
    const std::unique_ptr<Engine> engine =
        cpu::make_engine(problem.source, problem.recipe, {Precision::float64, threads});
    return EngineSuite::run(*engine, problem, {Curvature::scoring});
  };
  const std::vector<double> alone = sums_with(1);
  EXPECT_EQ(sums_with(2), alone);
  EXPECT_EQ(sums_with(7), alone);
}

TEST(CpuEngine, ThreadCountDoesNotChangeABitOfTraining) {
  Problem problem({times(3, "normal"), 60'001, 6, true, true, "", 1});
  problem.spread_levels(6, 50);
  problem.add_indexed(0, 6, IndexedTerm::none, 50);
  problem.group({1, 7, 2});
  std::vector<Row> rows(problem.recipe.rows);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<int> all(problem.layout.coefficients);
  std::iota(all.begin(), all.end(), 0);
  const auto theta_with = [&](int threads) {
    const std::unique_ptr<Engine> engine =
        cpu::make_engine(problem.source, problem.recipe, {Precision::float32, threads})
            ->gather(rows, {}, problem.group_starts);
    const std::unique_ptr<Trainer> trainer = engine->train({.layout = problem.layout,
                                                            .map = selection(problem.layout.coefficients, all),
                                                            .total_weight = 1e5,
                                                            .batch_rows = 1500,
                                                            .optimiser = {Rule::sgd}});
    trainer->start(problem.coefficients);
    return trainer->epoch({1}, 0.01).theta;
  };
  const std::vector<double> alone = theta_with(1);
  EXPECT_NE(alone, problem.coefficients);
  EXPECT_EQ(theta_with(2), alone);
  EXPECT_EQ(theta_with(7), alone);
}

TEST(Crew, ARoundRunsEachJobOnceAndAFailureEndsIt) {
  for (const int members : {1, 4, 5}) {
    std::vector<int> runs(5);
    const auto job = [&](int /*task*/, int index, int /*member*/) {
      if (++runs[index] == 300 && index == 3) {
        throw std::range_error("job");
      }
    };
    int rounds = 0;
    const auto lead = [&](cpu::Crew& crew) {
      while (crew.round()) {
        ASSERT_EQ(runs, std::vector(5, ++rounds));
      }
    };
    EXPECT_THROW(cpu::Crew::run(members, 5, job, lead), std::range_error);
    EXPECT_EQ(rounds, 299);
  }
}

}  // namespace
}  // namespace cumix::testing
