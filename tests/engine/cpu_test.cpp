#include <gtest/gtest.h>

#include "kernels/cpu/engine.hpp"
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

}  // namespace
}  // namespace cumix::testing
