// What every engine must do with the entropy penalty.

#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

/// From the logits, as log sum_k e^logit_k - sum_k pi_k logit_k.
Exact entropy_of(std::span<const Exact> logits) {
  Exact total = 0;
  Exact moment = 0;
  for (const Exact logit : logits) {
    total += std::exp(logit);
    moment += std::exp(logit) * logit;
  }
  return std::log(total) - moment / total;
}

/// Takes the penalty's gradient off that of the sums, and returns the weighted entropy.
Exact penalise(const Problem& problem, int set, ReferenceSums& sums) {
  const Layout& layout = problem.layout;
  Exact entropy = 0;
  for (Row row = 0; row < problem.recipe.rows; ++row) {
    const std::vector<Exact> eta = predictors(problem, set, row);
    const auto moved = [&](int predictor, Exact step) {
      std::vector<Exact> own = eta;
      own[predictor] += step;
      return problem.weight(row) * entropy_of(std::span(own).last(layout.components));
    };
    entropy += moved(0, 0);
    Exact* gradient = sums.gradient.data();
    for (const auto& [predictor, x] : multipliers(problem, row)) {
      constexpr Exact step = 1e-6L;
      *gradient++ -= layout.entropy * x * (moved(predictor, step) - moved(predictor, -step)) / (2 * step);
    }
  }
  return entropy;
}

void check_entropy(const Problem& problem, SumRequest request) {
  const std::unique_ptr<Engine> engine = EngineSuite::load(problem);
  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, request));
  const std::vector<double> all = EngineSuite::run(*pass, problem);
  const SumIndex& index = pass->plan().sums;
  for (int set = 0; set < all.size() / index.size; ++set) {
    ReferenceSums expected = group_reference_sums(problem, set, request);
    EngineSuite::expect_sum(all.at(set * index.size + index.entropy), penalise(problem, set, expected),
                            problem.recipe.rows);
    EngineSuite::expect_sums(pass->plan(), &all[set * index.size], expected, problem.recipe.rows);
  }
}

TEST_P(EngineSuite, EntropyChangesOnlyTheGradient) {
  Problem problem({times(3, "normal"), 130, 2, true, false}, 2);
  EXPECT_EQ(plan_sums(problem.layout, {}).sums.entropy, -1);
  problem.layout.entropy = 0.75;
  check_entropy(problem, {});
  check_entropy(problem, {Curvature::observed});
  check_entropy(problem, {.assignment = Assignment::best});
  problem.group({3, 1, 5});
  check_entropy(problem, {});
  check_entropy(problem, {Curvature::outer});
}

TEST_P(EngineSuite, EntropyReachesIndexedLogits) {
  Problem problem({times(2, "poisson"), 70, 1, false, true, "", 1});
  problem.layout.entropy = 2;
  problem.spread_levels(1, 4);
  problem.add_indexed(3, 1, IndexedTerm::none, 4);
  check_entropy(problem, {Curvature::scoring});
}

// The second weight is subnormal or zero, in single and then in double precision.
TEST_P(EngineSuite, EntropyWhereAWeightUnderflows) {
  Problem problem({times(3, "normal"), 40, 1});
  problem.layout.entropy = 0.5;
  for (const double logit : {-86.5, -95.0, -707.5, -720.0, -2000.0}) {
    SCOPED_TRACE(logit);
    problem.coefficients[problem.layout.predictors[7].first_coefficient] = logit;
    check_entropy(problem, {});
  }
}

}  // namespace
}  // namespace cumix::testing
