// What every engine must do with indexed terms.

#include <stdexcept>

#include "cumix/error.hpp"
#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

constexpr int none = IndexedTerm::none;
constexpr int first_levels = 3;  // Slots, after three columns.
constexpr int second_levels = 4;
constexpr int values = 5;
constexpr int given = 6;

/// Three normal components. Terms share slots or not, have values or not, and are in means, a scale that has no
/// columns, and logits.
Problem indexed_problem(Row rows, bool weighted, int sets) {
  Problem problem({times(3, "normal"), rows, 3, weighted, false, "", 6}, sets);
  problem.spread_levels(first_levels, 23);
  problem.spread_levels(second_levels, 5);
  problem.add_indexed(0, first_levels, none, 23);
  problem.add_indexed(0, first_levels, values, 23);
  problem.add_indexed(0, second_levels, 0, 5);
  problem.add_indexed(1, second_levels, none, 5);
  problem.add_indexed(4, first_levels, values, 23);
  problem.add_indexed(4, first_levels, none, 9);
  problem.add_indexed(6, second_levels, none, 5);
  problem.add_indexed(8, second_levels, 2, 5);
  return problem;
}

/// The M-step weight of a row for each predictor. A mean may have the log link.
std::vector<Exact> scoring_weights(const Problem& problem, int set, const ReferenceGroup& group, Row row) {
  const Layout& layout = problem.layout;
  const std::vector<Exact> eta = predictors(problem, set, row);
  std::vector<Exact> weights(eta.size());
  for (int k = 0; k < layout.components; ++k) {
    const Exact tau = group.posterior[k];
    const Exact pi = group.gate[k];
    const bool logged = layout.predictors[2 * k].link.has_value();
    const Exact mean = logged ? std::exp(eta[2 * k]) : eta[2 * k];
    const Exact sigma = std::exp(eta[2 * k + 1]);
    weights[2 * k] = tau * std::pow((logged ? mean : 1) / sigma, 2);
    weights[2 * k + 1] = tau * (1 + std::pow((problem.y(0, row) - mean) / sigma, 2));
    weights[layout.first_logit() + k] = row > group.first ? 0 : pi * (1 - pi) / 2 + (tau + pi - 2 * tau * pi) / 4;
  }
  return weights;
}

/// By predictor, and then by term.
std::vector<std::vector<Exact>> reference_level_sums(const Problem& problem, int set, bool intercepts_only) {
  const Layout& layout = problem.layout;
  const std::vector<std::vector<double>>& columns = problem.source.columns;
  std::vector<std::vector<Exact>> all;
  for (const ReferenceGroup& group : reference_groups(problem, set)) {
    for (Row row = group.first; row < group.end; ++row) {
      const std::vector<Exact> weights = scoring_weights(problem, set, group, row);
      std::size_t next = 0;
      for (int predictor = 0; predictor < weights.size(); ++predictor) {
        for (const IndexedTerm& term : layout.predictors[predictor].indexed) {
          const Exact value = term.value_slot == none ? 1 : columns[term.value_slot][row];
          std::vector<Exact> partners{value};
          if (term.binned) {
            const int component = predictor < layout.first_logit() ? predictor / 2 : predictor - layout.first_logit();
            partners.insert(partners.end(), {1, group.posterior[component] / weights[predictor]});
          } else if (&term == layout.predictors[predictor].indexed.data()) {
            partners.push_back(1);
            for (const int column : intercepts_only ? std::vector<int>() : layout.columns(predictor)) {
              partners.push_back(columns[column][row]);
            }
          }
          all.resize(std::max(all.size(), next + 1));
          std::vector<Exact>& sums = all[next++];
          sums.resize(partners.size() * term.levels);
          const auto level = static_cast<int>(columns[term.level_slot][row]);
          for (std::size_t j = 0; j < partners.size() && level >= 0 && level < term.levels; ++j) {
            sums[j * term.levels + level] += problem.weight(row) * weights[predictor] * value * partners[j];
          }
        }
      }
    }
  }
  return all;
}

void expect_level_sums(const PassPlan& plan, const double* sums, const Problem& problem, int set) {
  const std::vector<std::vector<Exact>> expected = reference_level_sums(problem, set, plan.request.intercepts_only);
  ASSERT_EQ(plan.sums.levels.size(), expected.size());
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const LevelSums& found = plan.sums.levels[index];
    const int levels = plan.layout.predictors[found.predictor].indexed.at(found.term).levels;
    ASSERT_EQ(found.lines * levels, expected[index].size());
    for (int i = 0; i < found.lines * levels && !::testing::Test::HasFailure(); ++i) {
      EngineSuite::expect_sum(sums[found.offset + i], expected[index][i], problem.recipe.rows);
    }
  }
}

void check_scoring(const Problem& problem, bool intercepts_only = false) {
  const SumRequest request{Curvature::scoring, Tallies::brief, intercepts_only};
  const std::unique_ptr<Engine> engine = EngineSuite::load(problem);
  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, request));
  const std::vector<double> all = EngineSuite::run(*pass, problem);
  EXPECT_EQ(EngineSuite::run(*pass, problem), all);
  const SumIndex& index = pass->plan().sums;
  for (int set = 0; set < all.size() / index.size; ++set) {
    const double* sums = &all[set * index.size];
    EngineSuite::expect_sums(pass->plan(), sums, group_reference_sums(problem, set, request), problem.recipe.rows);
    expect_level_sums(pass->plan(), sums, problem, set);
    Exact mass = 0;
    Exact information = 0;
    for (const ReferenceGroup& group : reference_groups(problem, set)) {
      for (Row row = group.first; row < group.end; ++row) {
        mass += problem.weight(row) * group.posterior[2];
        information += problem.weight(row) * scoring_weights(problem, set, group, row)[4];
      }
    }
    EngineSuite::expect_sum(sums[index.tally(2, Tally::mass)], mass, problem.recipe.rows);
    EngineSuite::expect_sum(sums[index.curvature[4].offset], information, problem.recipe.rows);
  }
}

TEST_P(EngineSuite, IndexedTermsInEveryKindOfPredictor) {
  for (const Row rows : {1, 300}) {
    const Problem problem = indexed_problem(rows, rows > 1, 2);
    check_request(problem, {});
    check_scoring(problem);
    check_scoring(problem, true);
  }
}

TEST_P(EngineSuite, BinnedTermsSumTheirWeightsAndPosteriors) {
  Problem problem = indexed_problem(300, true, 2);
  for (const int predictor : {0, 1, 8}) {
    problem.layout.predictors[predictor].indexed.back().binned = true;
  }
  check_scoring(problem);
  check_scoring(problem, true);
}

TEST_P(EngineSuite, IndexedTermsWithALinkAndColumnsInTheFirstLogit) {
  Problem problem({times(2, "normal"), 150, 3, true, true, "", 1});
  std::vector<Predictor>& all = problem.layout.predictors;
  std::swap(all[4].block, all[5].block);
  all[5].first_coefficient += 3;
  all[0].link = Link::log;
  problem.spread_levels(first_levels, 7);
  for (const int predictor : {0, 4, 5}) {
    problem.add_indexed(predictor, first_levels, none, 7);
  }
  check_request(problem, {Curvature::scoring});
  const std::unique_ptr<Engine> engine = load(problem);
  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {Curvature::scoring}));
  expect_level_sums(pass->plan(), run(*pass, problem).data(), problem, 0);
}

TEST_P(EngineSuite, IndexedTermsWithGroupsAndAssignments) {
  Problem problem = indexed_problem(90, true, 2);
  problem.layout.given_slots = given;
  for (int k = 0; k < 3; ++k) {
    std::ranges::for_each(problem.source.columns[given + k], [](double& share) { share = std::max(share, 0.0); });
  }
  for (const bool with_groups : {false, true}) {
    if (with_groups) {
      problem.group({2, 1, 4});
      check_scoring(problem);
    }
    for (const Assignment assignment : {Assignment::best, Assignment::drawn, Assignment::given}) {
      check_request(problem, {.assignment = assignment});
    }
  }
}

// The rows that a variant leaves out hold what no row that counts could.
TEST_P(EngineSuite, IndexedTermsSkipRowsWithoutWeight) {
  constexpr Row rows = 200;
  const Problem clean = indexed_problem(rows, true, 2);
  Problem spoilt = clean;
  std::vector<Problem> variants(2, clean);
  const double strange_levels[] = {3, 1e30, -1e30, NAN, 23};
  for (Row row = 0; row < rows; ++row) {
    if (row % 3 == 0) {
      spoilt.source.columns[first_levels][row] = strange_levels[row % 5];
      spoilt.source.columns[values][row] = HUGE_VAL;
    }
    for (int variant = 0; variant < 2; ++variant) {
      variants[variant].source.columns.back()[row] *= static_cast<double>(row % 3 * ((row + variant) % 2));
    }
  }
  const std::unique_ptr<Engine> engine =
      load(spoilt)->vary(spoilt.recipe.slots() - 1, 2, [&](int variant, std::span<double> weights) {
        std::ranges::copy(variants[variant].source.columns.back(), weights.begin());
      });
  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(clean.layout, {Curvature::scoring}));
  const int chosen[] = {1, 0};
  const std::vector<double> all = run(*pass, clean, chosen);
  for (int set = 0; set < 2; ++set) {
    const double* sums = &all[set * pass->plan().sums.size];
    expect_sums(pass->plan(), sums, group_reference_sums(variants[chosen[set]], set, {}), rows);
    expect_level_sums(pass->plan(), sums, variants[chosen[set]], set);
  }
}

TEST_P(EngineSuite, OutputsWithIndexedTerms) {
  using enum Output::Kind;
  const Problem problem = indexed_problem(300, false, 1);
  const std::vector<Output> outputs{{gate, 2}, {parameter, 1}, {mean}, {log_density}};
  constexpr Row first = 131;
  constexpr Row rows = 150;
  std::vector<double> found(outputs.size() * rows, NAN);
  load(problem)->prepare(plan_outputs(problem.layout, outputs))->write({problem.coefficients}, first, rows, found);
  for (Row i = 0; i < rows && !HasFailure(); ++i) {
    const ReferenceRow row = reference_row(problem, 0, first + i);
    expect_sum(found[i], row.gate[2], 1);
    expect_sum(found[rows + i], std::exp(row.eta[1]), 1);
    expect_sum(found[2 * rows + i], row.mean, 1);
    expect_sum(found[3 * rows + i], row.log_density, 1);
  }
}

/// One normal component, whose sums have a closed form that does not depend on the groups.
void check_many_levels(const Problem& problem) {
  const IndexedTerm& term = problem.layout.predictors[0].indexed[0];
  const std::vector<double>& x = problem.source.columns[0];
  const std::unique_ptr<Engine> engine = EngineSuite::load(problem);
  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {Curvature::scoring}));
  const std::vector<double> all = EngineSuite::run(*pass, problem);
  const SumIndex& index = pass->plan().sums;
  for (int set = 0; set < all.size() / index.size; ++set) {
    const double* own = &problem.coefficients[set * problem.layout.coefficients];
    const Exact precision = std::exp(-2.0L * own[problem.layout.predictors[1].first_coefficient]);
    std::vector<Exact> gradient(term.levels);
    std::vector<Exact> crossed(term.levels);
    std::vector<Row> rows(term.levels);
    for (Row row = 0; row < problem.recipe.rows; ++row) {
      if (const auto level = static_cast<int>(problem.source.columns[1][row]); level >= 0) {
        const Exact mean = own[0] + Exact{own[term.first_coefficient + level]} * x[row];
        gradient[level] += problem.weight(row) * precision * (problem.y(0, row) - mean) * x[row];
        crossed[level] += problem.weight(row) * precision * x[row];
        ++rows[level];
      }
    }
    const double* sums = &all[set * index.size];
    for (int level = 0; level < term.levels && !::testing::Test::HasFailure(); ++level) {
      EngineSuite::expect_sum(sums[SumIndex::gradient + term.first_coefficient + level], gradient[level], rows[level]);
      EngineSuite::expect_sum(sums[index.levels[0].offset + term.levels + level], crossed[level], rows[level]);
    }
  }
}

TEST_P(EngineSuite, FewAndManyLevelsOverManyRows) {
  const Row rows = std::min<Row>(5001, backend().most_rows);
  for (const auto& [levels, crowded] : {std::pair{100, false}, {100, true}, {100'000, false}}) {
    SCOPED_TRACE(levels);
    Problem problem({times(1, "normal"), rows, 0, true, false, "", 2}, 2);
    problem.spread_levels(1, levels);
    for (Row row = 0; row < rows && crowded; row += row % 3 + 1) {
      problem.source.columns[1][row] = 40;
    }
    problem.add_indexed(0, 1, 0, levels);
    check_many_levels(problem);
    if (crowded) {
      problem.group({3, 2600, 50});
      check_many_levels(problem);
    }
  }
}

TEST(IndexedPlan, RefusesWhatItCannotSum) {
  Layout layout = indexed_problem(1, false, 1).layout;
  EXPECT_THROW(plan_sums(layout, {Curvature::observed}), std::logic_error);
  EXPECT_THROW(plan_sums(layout, {Curvature::outer}), std::logic_error);
  layout.predictors[0].indexed[0].levels = 1 << 30;
  EXPECT_THROW(plan_sums(layout, {Curvature::scoring}), Error);
}

}  // namespace
}  // namespace cumix::testing
