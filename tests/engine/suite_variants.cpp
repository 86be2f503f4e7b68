// What every engine must do with variants of the weights and responses.

#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

constexpr int variant_count = 3;
constexpr int variants_of_sets[] = {2, 0, 1, 2};

/// The data that a variant stands for. Each group's weight is multiplied by 0, 1 or 2. With `responses` those are
/// shifted among the rows, and impossible where the weight is 0.
Problem variant_of(Problem problem, int variant, bool responses) {
  std::vector<std::vector<double>>& columns = problem.source.columns;
  if (!problem.recipe.weight) {
    problem.recipe.weight = variable(static_cast<int>(columns.size()));
    columns.emplace_back(problem.recipe.rows, 1);
  }
  std::vector<double>& y = columns[problem.width()];
  std::rotate(y.begin(), y.begin() + (responses ? variant : 0), y.end());
  for (Row row = 0, group = 0; row < problem.recipe.rows; ++row) {
    group += !problem.layout.grouped || row == problem.group_starts[group + 1] ? 1 : 0;
    columns.back()[row] *= static_cast<double>((group + variant) % 3);
    y[row] = responses && columns.back()[row] == 0 ? HUGE_VAL : y[row];
  }
  return problem;
}

void check_variants(const Problem& problem, bool responses, Curvature curvature) {
  SCOPED_TRACE(::testing::PrintToString(std::tuple(problem.recipe.slots(), responses, curvature)));
  const Row rows = problem.recipe.rows;
  const std::unique_ptr<Engine> plain = EngineSuite::load(problem);
  const int first_slot = problem.recipe.first_data(responses ? 0 : 1);
  std::vector<Problem> variants;
  std::vector<std::vector<double>> stored;
  for (int variant = 0; variant < variant_count; ++variant) {
    variants.push_back(variant_of(problem, variant, responses));
    stored.push_back(EngineSuite::load(variants.back())->read());
  }
  std::vector<double> unchanged = plain->read();
  unchanged.resize(stored[0].size(), 1);
  const std::unique_ptr<Engine> engine =
      plain->vary(first_slot, variant_count, [&](int variant, std::span<double> values) {
        ASSERT_TRUE(std::ranges::equal(values, std::span(unchanged).subspan(first_slot * rows)));
        std::copy(stored[variant].begin() + first_slot * rows, stored[variant].end(), values.begin());
      });
  EXPECT_TRUE(engine->weighted());
  EXPECT_EQ(engine->slots() * rows, stored[0].size());
  EXPECT_EQ(engine->read(), stored[0]);

  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {curvature}));
  const std::vector<double> sums = EngineSuite::run(*pass, problem, variants_of_sets);
  for (int set = 0; set < std::ssize(variants_of_sets); ++set) {
    EngineSuite::expect_sums(pass->plan(), &sums[set * pass->plan().sums.size],
                             group_reference_sums(variants[variants_of_sets[set]], set, {curvature}), rows);
  }
  EngineSuite::expect_sums(pass->plan(), EngineSuite::run(*pass, problem).data(),
                           group_reference_sums(variants[0], 0, {curvature}), rows);
}

TEST_P(EngineSuite, VariantsOfWeights) {
  for (const bool weighted : {false, true}) {
    const Problem problem({times(2, "poisson"), weighted ? 70 : 1100, 2, weighted}, std::size(variants_of_sets));
    check_variants(problem, false, Curvature::none);
    check_variants(problem, false, Curvature::scoring);
  }
}

TEST_P(EngineSuite, VariantsOfResponses) {
  for (const bool weighted : {false, true}) {
    const Problem problem({times(2, "normal"), weighted ? 70 : 270, 2, weighted}, std::size(variants_of_sets));
    check_variants(problem, true, Curvature::none);
    check_variants(problem, true, Curvature::observed);
  }
}

TEST_P(EngineSuite, VariantsWithGroups) {
  Problem problem({times(2, "normal"), 60, 2, false, false}, std::size(variants_of_sets));
  problem.group({4, 1, 2, 7});
  check_variants(problem, false, Curvature::none);
  check_variants(problem, false, Curvature::outer);
  check_variants(problem, true, Curvature::observed);
}

TEST_P(EngineSuite, OutputsReadTheirVariant) {
  const Problem problem({times(2, "normal"), 50, 2});
  const std::vector<Output> outputs{{Output::Kind::log_density}, {Output::Kind::functional, 0, Functional::cdf}};
  const std::unique_ptr<Engine> engine = load(problem)->vary(
      2, 2, [](int variant, std::span<double> values) { std::ranges::fill(values.first(variant == 0 ? 50 : 0), 0); });
  const int variant = 1;
  std::vector<double> values(100, NAN);
  engine->prepare(plan_outputs(problem.layout, outputs))
      ->write({.values = problem.coefficients, .variants = {&variant, 1}}, 0, 50, values);
  for (Row row = 0; row < 50 && !HasFailure(); ++row) {
    const ReferenceRow expected = reference_row(problem, 0, row);
    Exact cdf = 0;
    for (int k = 0; k < 2; ++k) {
      const Exact z = (problem.y(0, row) - expected.eta[2 * k]) * std::exp(-expected.eta[2 * k + 1]);
      cdf += expected.gate[k] * textbook_parameter(Link::probit, z);
    }
    expect_sum(values[row], expected.log_density, 1);
    expect_sum(values[50 + row], cdf, 1);
  }
}

}  // namespace
}  // namespace cumix::testing
