#include <gtest/gtest.h>

#include "kernels/cpu/engine.hpp"
#include "tests/engine/backend.hpp"
#include "tests/engine/problem.hpp"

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

}  // namespace
}  // namespace cumix::testing
