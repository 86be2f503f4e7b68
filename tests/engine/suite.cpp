// What every engine must do, in both precisions.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

/// References take longer than engines, so all back ends share them.
const ReferenceSums& known_sums(const Problem& problem, int set, Curvature curvature) {
  static std::map<std::string, ReferenceSums> known;
  std::string key = ::testing::PrintToString(std::tuple(problem.recipe.rows, problem.width(), problem.recipe.slots(),
                                                        problem.layout.coefficients, set, static_cast<int>(curvature)));
  for (const Factor& factor : problem.layout.factors) {
    key += factor.family->traits.name;
  }
  const auto [entry, fresh] = known.try_emplace(key);
  if (fresh) {
    entry->second = reference_sums(problem, set, curvature);
  }
  return entry->second;
}

void check_sums(const Shape& shape, Curvature curvature = Curvature::none, int sets = 1) {
  SCOPED_TRACE(::testing::PrintToString(std::tuple(shape.families, shape.rows, shape.columns, shape.weighted)));
  const Problem problem(shape, sets);
  const std::unique_ptr<Engine> engine = EngineSuite::load(problem);
  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {curvature}));
  const std::vector<double> all = EngineSuite::run(*pass, problem);
  for (int set = 0; set < sets; ++set) {
    EngineSuite::expect_sums(pass->plan(), &all[set * pass->plan().sums.size], known_sums(problem, set, curvature),
                             shape.rows);
  }
}

TEST_P(EngineSuite, AwkwardRowCounts) {
  for (const Row rows : {1, 2, 31, 63, 65, 127, 129, 257, 2047, 2049, 4500, 9001}) {
    if (rows <= backend().most_rows) {
      check_sums({.families = times(2, "normal"), .rows = rows, .weighted = rows % 4 == 1});
    }
  }
}

TEST_P(EngineSuite, AwkwardWidthsAndComponentCounts) {
  for (const auto& [columns, components] : {std::pair{0, 3},
                                            {1, 1},
                                            {7, 2},
                                            {15, 3},
                                            {16, 4},
                                            {17, 4},
                                            {16, 5},
                                            {16, 8},
                                            {32, 4},
                                            {32, 8},
                                            {33, 2},
                                            {5, 9},
                                            {70, 3}}) {
    check_sums({.families = times(components, "normal"), .rows = 131, .columns = columns});
  }
}

TEST_P(EngineSuite, EveryFamily) {
  for (const Family& family : builtin_families()) {
    for (const bool all_linear : {true, false}) {
      check_sums({times(3, family.traits.name), 150, 4, !all_linear, all_linear});
    }
  }
}

TEST_P(EngineSuite, MixedFamiliesAndSeveralResponses) {
  check_sums({{"normal", "gamma", "laplace"}, 140, 3});
  check_sums({{"poisson", "negbinomial"}, 140, 3, true});
  check_sums({times(2, "normal"), 70, 2, true, false, "poisson"}, Curvature::observed);
}

TEST_P(EngineSuite, SeveralCoefficientSets) {
  check_sums({times(3, "normal"), 300, 5, true}, Curvature::none, 5);
  check_sums({times(2, "poisson"), 90, 2}, Curvature::observed, 3);
}

TEST_P(EngineSuite, ObservedInformationOfEveryFamily) {
  for (const Family& family : builtin_families()) {
    check_sums({times(2, family.traits.name), 67, 2, true}, Curvature::observed);
    check_sums({times(3, family.traits.name), 40, 3, false, false}, Curvature::observed);
  }
}

TEST_P(EngineSuite, CurvatureLargerThanOneSlab) {
  check_sums({times(4, "normal"), 35, 10}, Curvature::observed);
  check_sums({times(4, "normal"), 35, 10}, Curvature::outer);
  check_sums({{"normal", "laplace"}, std::min<Row>(2300, backend().most_rows), 2, true, false}, Curvature::outer);
}

TEST_P(EngineSuite, ScoringBlocksAndTallies) {
  const Problem problem({times(3, "normal"), 333, 2, true, false});
  const std::unique_ptr<Engine> engine = load(problem);
  for (const Tallies tallies : {Tallies::brief, Tallies::all}) {
    const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {Curvature::scoring, tallies}));
    const std::vector<double> sums = run(*pass, problem);
    const SumIndex& index = pass->plan().sums;
    for (int k = 0; k < 3; ++k) {
      Exact expected[tally_count] = {};
      Exact slope_information = 0;
      Exact gate_information = 0;
      for (Row row = 0; row < 333; ++row) {
        const ReferenceRow values = reference_row(problem, 0, row);
        const Exact w = problem.weight(row);
        const Exact tau = values.posterior[k];
        const Exact pi = values.gate[k];
        const Exact own = values.cluster == k ? w : 0;
        const Exact terms[] = {w * tau, tau, w * pi, own, own * std::log(tau), tau > 1e-4 ? w : 0};
        std::transform(terms, terms + tally_count, expected, expected, std::plus());
        const Exact x = problem.source.columns[0][row];
        slope_information += w * tau * x * x * std::exp(-2 * values.eta[2 * k + 1]);
        gate_information += w * x * x * (pi * (1 - pi) / 2 + (tau * (1 - pi) + (1 - tau) * pi) / 4);
      }
      for (int j = 0; j < index.tallies_per_component; ++j) {
        expect_sum(sums[index.tally(k, static_cast<Tally>(j))], expected[j], 333);
      }
      expect_sum(sums[index.curvature[2 * k].offset + 2], slope_information, 333);
      expect_sum(sums[index.curvature[6 + k].offset + 2], gate_information, 333);
    }
  }
}

TEST_P(EngineSuite, OutputsOfEveryFamily) {
  using enum Output::Kind;
  for (const Family& family : builtin_families()) {
    const Problem problem({times(2, family.traits.name), 300, 2});
    const std::unique_ptr<Engine> engine = load(problem);
    const std::vector<Output> outputs{{gate, 1},     {mean},         {variance}, {parameter, 0},
                                      {log_density}, {posterior, 1}, {cluster}};
    for (const auto& [count, first, rows] : {std::tuple{7, 0, 300}, {4, 131, 150}}) {
      std::vector<double> values(count * rows, NAN);
      engine->prepare(plan_outputs(problem.layout, std::span(outputs).first(count)))
          ->write({problem.coefficients, problem.smoothing}, first, rows, values);
      for (Row i = 0; i < rows && !HasFailure(); ++i) {
        const ReferenceRow row = reference_row(problem, 0, first + i);
        const Exact expected[] = {row.gate[1],
                                  row.mean,
                                  row.variance,
                                  inverse_link(family.traits.parameters[0].link, row.eta[0]),
                                  row.log_density,
                                  row.posterior[1],
                                  static_cast<Exact>(row.cluster)};
        for (int j = 0; j < count; ++j) {
          expect_sum(values[j * rows + i], expected[j], 1);
        }
      }
    }
  }
}

TEST_P(EngineSuite, AComponentThatOverflowsExplainsNothing) {
  Problem problem({times(2, "poisson"), 100, 1});
  const std::unique_ptr<Engine> engine = load(problem);
  problem.coefficients[0] = 800;
  for (const Curvature curvature : {Curvature::none, Curvature::scoring, Curvature::observed, Curvature::outer}) {
    const std::vector<double> sums = run(*engine, problem, {curvature});
    EXPECT_TRUE(std::ranges::all_of(sums, [](double sum) { return std::isfinite(sum); }));
    EXPECT_EQ(sums[SumIndex::gradient], 0);
  }
  problem.coefficients[2] = 800;
  EXPECT_FALSE(std::isfinite(run(*engine, problem)[0]));
}

TEST_P(EngineSuite, RepeatsToTheBit) {
  const Problem problem({times(3, "normal"), std::min<Row>(5000, backend().most_rows), 6}, 2);
  const std::unique_ptr<Engine> engine = load(problem);
  for (const Curvature curvature : {Curvature::none, Curvature::scoring}) {
    const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {curvature}));
    const std::vector<double> first = run(*pass, problem);
    EXPECT_EQ(run(*pass, problem), first);
  }
}

TEST_P(EngineSuite, RunsTheRowProgramOnKeptRows) {
  Problem problem({times(1, "normal"), 2000, 2, true});
  const std::vector<std::vector<double>>& columns = problem.source.columns;
  problem.recipe.keep = binary(variable(0), constant_expression(0.25), Op::less);
  problem.recipe.rows = std::ranges::count_if(columns[0], [](double x) { return x < 0.25; });
  problem.recipe.columns[1] =
      binary(unary(variable(1), {Op::exp}), unary(variable(0), {Op::standardise, 0, 1, 2}), Op::multiply);
  const std::vector<double> stored = load(problem)->read();
  const Row rows = problem.recipe.rows;
  ASSERT_EQ(stored.size(), 4 * rows);
  for (Row row = 0, kept = 0; row < 2000 && !HasFailure(); ++row) {
    if (columns[0][row] < 0.25) {
      EXPECT_EQ(stored[kept], columns[0][row]);
      expect_sum(stored[rows + kept], std::exp(columns[1][row]) * (columns[0][row] - 1) / 2, 1);
      EXPECT_EQ(stored[2 * rows + kept], problem.y(0, row));
      EXPECT_EQ(stored[3 * rows + kept], problem.weight(row));
      ++kept;
    }
  }
}

TEST_P(EngineSuite, ShufflesAndGathers) {
  for (const bool weighted : {false, true}) {
    const Problem problem({times(2, "poisson"), 1000, 2, weighted});
    const std::unique_ptr<Engine> engine = load(problem);
    const RandomKey key{7};
    std::vector<Row> order(1000);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Row row) { return key.uniform(row); });
    EXPECT_EQ(engine->shuffled_rows(key, 1000), order);
    order.resize(70);
    EXPECT_EQ(engine->shuffled_rows(key, 70), order);

    for (const std::vector<double>& multipliers : {std::vector<double>(), std::vector<double>(70, 2.5)}) {
      Exact expected = 0;
      for (const Row row : order) {
        expected += (multipliers.empty() ? 1 : 2.5) * problem.weight(row) * reference_row(problem, 0, row).log_density;
      }
      const std::unique_ptr<Engine> part = engine->gather(order, multipliers, {});
      EXPECT_EQ(part->weighted(), weighted || !multipliers.empty());
      expect_sum(run(*part, problem)[0], expected, 70);
    }
  }
}

TEST_P(EngineSuite, FindsExtremeRows) {
  const Problem problem({times(2, "normal"), 1000, 2});
  const std::unique_ptr<Engine> engine = load(problem);
  const Output output{Output::Kind::log_density};
  const std::unique_ptr<Pass> pass = engine->prepare(plan_outputs(problem.layout, {&output, 1}));
  std::vector<double> values(1000);
  pass->write({problem.coefficients}, 0, 1000, values);
  for (const bool highest : {false, true}) {
    std::vector<Row> order(1000);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Row row) { return highest ? -values[row] : values[row]; });
    order.resize(25);
    EXPECT_EQ(pass->extreme_rows({problem.coefficients}, 25, highest), order);
  }
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EngineSuite);
INSTANTIATE_TEST_SUITE_P(Engines, EngineSuite,
                         ::testing::Combine(::testing::ValuesIn(backends()),
                                            ::testing::Values(Precision::float64, Precision::float32)),
                         [](const auto& info) {
                           return std::get<0>(info.param).name +
                                  (std::get<1>(info.param) == Precision::float32 ? "_single" : "_double");
                         });

}  // namespace
}  // namespace cumix::testing
