// What every engine must do with groups, known labels and assignments.

#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

Problem grouped(const Shape& shape, const std::vector<Row>& sizes, int sets = 1) {
  Problem problem(shape, sets);
  problem.group(sizes);
  return problem;
}

void check_curvatures(const Problem& problem) {
  for (const Curvature curvature : {Curvature::none, Curvature::observed, Curvature::outer}) {
    EngineSuite::check_request(problem, {curvature});
  }
}

TEST_P(EngineSuite, GroupsOfOneRowAreRows) {
  const Shape shape{times(2, "normal"), 70, 2, true};
  const Problem problem = grouped(shape, {1});
  const std::unique_ptr<Engine> engine = load(problem);
  for (const Curvature curvature : {Curvature::observed, Curvature::outer}) {
    const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {curvature}));
    expect_sums(pass->plan(), run(*pass, problem).data(), reference_sums(Problem(shape), 0, curvature), shape.rows);
  }
}

TEST_P(EngineSuite, GroupsOfMixedSizes) {
  check_curvatures(grouped({times(3, "normal"), 150, 3, true, false}, {1, 4, 2, 7, 1, 13}, 2));
  check_curvatures(grouped({{"negbinomial", "poisson"}, 90, 2, false, true, "gamma"}, {3, 1, 5}));
  check_curvatures(grouped({times(1, "binomial"), 20, 2}, {6}));
}

// Some of these end exactly where a tile, slice or block does, and others cross several.
TEST_P(EngineSuite, GroupsAcrossTilesAndBlocks) {
  check_curvatures(grouped({times(2, "poisson"), 3300, 2, true, false}, {128, 383, 1, 2, 510, 1100, 3, 5, 700}));
}

TEST_P(EngineSuite, MoreGroupsThanATableHolds) {
  const Problem problem = grouped({times(2, "poisson"), 2300, 1, false, false}, {1, 2, 1}, 2);
  check_request(problem, {Curvature::none});
  check_request(problem, {Curvature::observed});
}

TEST_P(EngineSuite, OneGiantGroup) {
  const Problem problem = grouped({times(2, "poisson"), 4200, 2, false, false}, {4200});
  check_request(problem, {Curvature::observed});
  check_request(problem, {Curvature::outer});
}

TEST_P(EngineSuite, AComponentThatOverflowsExplainsNoGroup) {
  Problem problem = grouped({times(2, "poisson"), 40, 1}, {3});
  problem.coefficients[0] = 800;
  const std::unique_ptr<Engine> engine = load(problem);
  for (const Curvature curvature : {Curvature::scoring, Curvature::observed, Curvature::outer}) {
    const std::vector<double> sums = run(*engine, problem, {curvature});
    EXPECT_TRUE(std::ranges::all_of(sums, [](double sum) { return std::isfinite(sum); }));
  }
}

TEST_P(EngineSuite, GroupedScoringBlocksAndTallies) {
  constexpr Row rows = 333;
  const Problem problem = grouped({times(3, "normal"), rows, 2, true, false}, {2, 5, 1});
  const std::unique_ptr<Engine> engine = load(problem);
  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {Curvature::scoring, Tallies::all}));
  const std::vector<double> sums = run(*pass, problem);
  EXPECT_EQ(run(*pass, problem), sums);
  const SumIndex& index = pass->plan().sums;
  for (int k = 0; k < 3; ++k) {
    Exact expected[tally_count] = {};
    Exact slope_information = 0;
    Exact gate_information = 0;
    for (const ReferenceGroup& group : reference_groups(problem, 0)) {
      const Exact size = group.end - group.first;
      const Exact w = problem.weight(group.first);
      const Exact tau = group.posterior[k];
      const Exact pi = group.gate[k];
      const Exact own = group.cluster == k ? w : 0;
      const Exact terms[] = {size * w * tau, size * tau,          w * pi,
                             size * own,     own * std::log(tau), tau > 1e-4 ? size * w : 0};
      std::transform(terms, terms + tally_count, expected, expected, std::plus());
      const Exact x = problem.source.columns[0][group.first];
      slope_information += size * w * tau * x * x * std::exp(-2 * predictors(problem, 0, group.first)[2 * k + 1]);
      gate_information += w * x * x * (pi * (1 - pi) / 2 + (tau * (1 - pi) + (1 - tau) * pi) / 4);
    }
    for (int j = 0; j < tally_count; ++j) {
      expect_sum(sums[index.tally(k, static_cast<Tally>(j))], expected[j], rows);
    }
    expect_sum(sums[index.curvature[2 * k].offset + 2], slope_information, rows);
    expect_sum(sums[index.curvature[6 + k].offset + 2], gate_information, rows);
  }
}

// The first two outputs need no first sweep. The written rows start and end inside groups.
TEST_P(EngineSuite, GroupedOutputs) {
  using enum Output::Kind;
  const Problem problem = grouped({times(2, "normal"), 2600, 2, false, false}, {3, 1, 6, 2, 4, 9, 1, 1200});
  const std::unique_ptr<Engine> engine = load(problem);
  const std::vector<ReferenceGroup> groups = reference_groups(problem, 0);
  const std::vector<Output> outputs{{drawn_cluster}, {gate, 1}, {log_density}, {posterior, 1}, {cluster}};
  const RandomKey key = key_of_set(0);
  for (const auto& [count, first, rows] : {std::tuple{5, 0, 2600}, {5, 1100, 133}, {2, 1100, 1400}}) {
    std::vector<double> values(count * rows, NAN);
    engine->prepare(plan_outputs(problem.layout, std::span(outputs).first(count)))
        ->write({.values = problem.coefficients, .keys = {&key, 1}}, first, rows, values);
    for (Row i = 0; i < rows && !HasFailure(); ++i) {
      const auto group = std::ranges::upper_bound(groups, first + i, {}, &ReferenceGroup::end);
      const Exact drawn = drawn_component(group->gate, key.uniform(group - groups.begin()));
      const Exact expected[] = {drawn, group->gate[1], group->log_density, group->posterior[1],
                                static_cast<Exact>(group->cluster)};
      for (int j = 0; j < count; ++j) {
        expect_sum(values[j * rows + i], expected[j], 1);
      }
    }
  }
}

TEST_P(EngineSuite, ShufflesGroupsAndFindsTheirExtremeRows) {
  const Problem problem = grouped({times(2, "normal"), 2500, 2, false, false}, {3, 1, 6});
  const std::unique_ptr<Engine> engine = load(problem);
  ASSERT_TRUE(std::ranges::equal(engine->group_starts(), problem.group_starts));
  const std::vector<ReferenceGroup> groups = reference_groups(problem, 0);
  const RandomKey key{7};
  std::vector<Row> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Row group) { return key.uniform(group); });
  EXPECT_EQ(engine->shuffled_rows(key, std::ssize(order)), order);

  std::ranges::sort(order, {}, [&](Row group) { return groups[group].log_density; });
  std::vector<Row> lowest;
  for (const Row group : std::span(order).first(5)) {
    for (Row row = groups[group].first; row < groups[group].end; ++row) {
      lowest.push_back(row);
    }
  }
  const Output output{Output::Kind::log_density};
  const std::unique_ptr<Pass> pass = engine->prepare(plan_outputs(problem.layout, {&output, 1}));
  EXPECT_EQ(pass->extreme_rows({problem.coefficients}, std::ssize(lowest), false), lowest);
}

TEST_P(EngineSuite, KnownLabels) {
  Problem problem({times(3, "normal"), 90, 2, true, false, "", 1});
  problem.layout.known_slot = 2;
  for (Row row = 0; row < 90; ++row) {
    problem.source.columns[2][row] = row % 7 % 4;
  }
  check_curvatures(problem);
  check_request(problem, {.assignment = Assignment::drawn});
  problem.group({2, 3});
  check_curvatures(problem);
}

TEST_P(EngineSuite, BestDrawnAndGivenAssignments) {
  constexpr Row rows = 600;
  Problem problem({times(3, "normal"), rows, 2, true, false, "", 3}, 2);
  problem.layout.given_slots = 2;
  for (int k = 0; k < 3; ++k) {
    std::ranges::for_each(problem.source.columns[2 + k], [](double& share) { share = std::max(share, 0.0); });
  }
  for (const bool with_groups : {false, true}) {
    if (with_groups) {
      problem.group({2, 1, 4});
    }
    for (const Assignment assignment : {Assignment::best, Assignment::drawn, Assignment::given}) {
      check_request(problem, {.assignment = assignment});
    }
  }
}

}  // namespace
}  // namespace cumix::testing
