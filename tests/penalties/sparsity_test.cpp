#include <set>

#include "tests/penalties/support.hpp"

namespace cumix::testing {
namespace {

/// Normal columns x0, x1 and so on, each with its own scale, and a response that a test makes from them.
struct Columns {
  Columns(int rows, int count, std::uint64_t seed = 1) : rows(rows), draws(seed) {
    for (int j = 0; j < count; ++j) {
      x.push_back(Simulator::column(rows, [&](int /*row*/) { return (1 + j % 3) * draws.normal(); }));
    }
  }

  [[nodiscard]] double unit(int j, int row) const { return x[j][row] / (1 + j % 3); }

  Data with(const std::function<double(int)>& response) {
    y = Simulator::column(rows, response);
    Data data = Data().add_numbers("y", y);
    for (std::size_t j = 0; j < x.size(); ++j) {
      data.add_numbers(name(j), x[j]);
    }
    return data;
  }

  static std::string name(std::size_t j) { return "x" + std::to_string(j); }

  [[nodiscard]] double deviation(int j) const { return rms_difference(x[j], Values(rows, mean_of(x[j]))); }

  /// Of the mean log-likelihood of a Poisson regression, by the slope of a standardised column.
  [[nodiscard]] double score(int j, const Values& means) const {
    return mean_of(Simulator::column(rows, [&](int i) { return x[j][i] * (y[i] - means[i]); })) / deviation(j);
  }

  Data counts() {
    return with(
        [&](int i) { return std::floor(std::exp(1 + 0.4 * unit(0, i) - 0.3 * unit(1, i) + 0.3 * draws.normal())); });
  }

  int rows;
  Simulator draws;
  std::vector<Values> x;
  Values y;
};

double slope(const Model& model, int j) { return coefficient(model, 1, "mu", Columns::name(j)).estimate; }

std::set<int> chosen(const Model& model, int component, const std::string& parameter = "mu") {
  std::set<int> columns;
  for (const Coefficient& entry : model.summary().coefficients) {
    if (entry.component == component && entry.parameter == parameter && !entry.penalty.empty() && entry.estimate != 0) {
      columns.insert(std::stoi(entry.term.substr(1)));
    }
  }
  return columns;
}

TEST(Lasso, MeetsTheConditionsForAMaximum) {
  Columns columns(300, 12);
  const Data data = columns.counts();
  const Model model = fit(data, model_of("y ~ lasso(., lambda = 0.05)", 1, {"poisson"}));
  const Values means = predicted(model, data);
  for (int j = 0; j < 12; ++j) {
    if (slope(model, j) == 0) {
      EXPECT_LE(std::fabs(columns.score(j, means)), 0.05);
    } else {
      EXPECT_NEAR(columns.score(j, means), std::copysign(0.05, slope(model, j)), 1e-5);
    }
  }
  EXPECT_THAT(chosen(model, 1), ::testing::AllOf(::testing::IsSupersetOf({0, 1}), ::testing::SizeIs(::testing::Lt(9))));
  EXPECT_EQ(model.summary().df, 1 + chosen(model, 1).size());
}

TEST(Lasso, WithMoreColumnsThanRowsEndsAtAMaximumOrSaysWhyNot) {
  Columns columns(50, 200);
  const Data data = columns.with([&](int i) { return 2 * columns.unit(0, i) + columns.draws.normal(); });
  for (const std::string lambda : {"0.45", "0.6"}) {
    const Model model = fit(data, model_of("y ~ lasso(., lambda = " + lambda + ")", 1));
    EXPECT_NEAR(std::exp(coefficient(model, 1, "sigma", "(Intercept)").estimate),
                rms_difference(predicted(model, data), columns.y), 1e-4);
  }
  for (const char* formula : {"y ~ lasso(., lambda = 0.1)", "y ~ group_lasso(., lambda = 0.01)"}) {
    EXPECT_THAT(refusal<NoFitError>([&] { fit(data, model_of(formula, 1)); }), ::testing::HasSubstr("raise lambda"));
  }
}

TEST(Lasso, ZerosAddNothingToTheErrorOfTheIntercept) {
  Columns columns(200, 2);
  std::ranges::for_each(columns.x[0], [](double& x) { x += 1e6; });
  const Data data = columns.with([&](int /*row*/) { return columns.draws.normal(); });
  const auto error = [&](const char* formula) {
    return fit(data, model_of(formula, 1)).summary().coefficients[0].std_error.value_or(0);
  };
  EXPECT_NEAR(error("y ~ lasso(., lambda = 1)"), error("y ~ 1"), 1e-6);
}

TEST(Lasso, ConvergesWithLaplaceErrors) {
  Columns columns(300, 8);
  const Data data = columns.with([&](int i) { return columns.unit(0, i) + columns.draws.normal(); });
  const Summary summary = fit(data, model_of("y ~ lasso(.)", 1, {"laplace"})).summary();
  EXPECT_TRUE(summary.converged);
  EXPECT_LT(summary.search.iterations, 2000);
}

TEST(Ridge, SharesASlopeBetweenCopiesOfAColumn) {
  Columns columns(300, 3);
  columns.x[2] = columns.x[0];
  const Model model =
      fit(columns.with([&](int i) { return columns.x[0][i] + columns.draws.normal(); }), model_of("y ~ ridge(.)", 1));
  EXPECT_NEAR(slope(model, 0), slope(model, 2), 1e-6);
  EXPECT_THAT(model.summary().penalties.at(0).edf, ::testing::AllOf(::testing::Gt(1.8), ::testing::Lt(2)));
}

TEST(Ridge, MeetsTheConditionsForAMaximum) {
  Columns columns(300, 12);
  const Data data = columns.counts();
  const Model model = fit(data, model_of("y ~ ridge(., lambda = 0.7)", 1, {"poisson"}));
  const Values means = predicted(model, data);
  for (int j = 0; j < 12; ++j) {
    EXPECT_NEAR(columns.score(j, means), 0.7 * slope(model, j) * columns.deviation(j), 1e-6);
  }
  // Nearly orthogonal columns each keep m / (m + lambda), for a mean m.
  EXPECT_NEAR(model.summary().penalties.at(0).edf, 12 / (1 + 0.7 / mean_of(columns.y)), 0.2);
}

TEST(GroupLasso, KeepsOrDropsWholeGroups) {
  Columns columns(300, 6);
  const Data data = columns.counts();
  const Model model = fit(
      data,
      model_of("y ~ group_lasso(x0, x1, x2, lambda = 0.2) + group_lasso(x3, x4, x5, lambda = 0.2)", 1, {"poisson"}));
  EXPECT_EQ(chosen(model, 1), (std::set{0, 1, 2}));
  const Values means = predicted(model, data);
  const Values kept = Simulator::column(3, [&](int j) { return slope(model, j) * columns.deviation(j); });
  for (int j = 0; j < 3; ++j) {
    EXPECT_NEAR(columns.score(j, means), 0.2 * std::sqrt(3) * kept[j] / std::hypot(kept[0], kept[1], kept[2]), 1e-5);
  }
}

TEST(Paths, EndAtTheirLowestBic) {
  Columns columns(300, 40);
  const Data data = columns.counts();
  for (const char* formula : {"y ~ lasso(.)", "y ~ ridge(.)"}) {
    const Summary summary = fit(data, model_of(formula, 1, {"poisson"})).summary();
    ASSERT_GT(summary.path.size(), 3);
    EXPECT_TRUE(std::ranges::is_sorted(summary.path, std::greater(), &PathRow::level));
    const auto best = std::ranges::min_element(summary.path, {}, &PathRow::bic);
    EXPECT_NEAR(summary.bic, best->bic, 0.05) << formula;
    EXPECT_GT(summary.path.back().bic, best->bic);
  }
}

TEST(Lasso, FindsFiveSlopesInEachComponentAmong500Columns) {
  for (int seed = 1; seed <= 3; ++seed) {
    Columns columns(400, 500, seed);
    const Data data = columns.with([&](int i) {
      const bool first = i % 20 < 11;
      double y = (first ? 0 : 30) + columns.draws.normal();
      for (int j = 0; j < 5; ++j) {
        y += (j % 2 == 0 ? 2 : -2.5) * columns.unit(first ? j : 100 + j, i);
      }
      return y;
    });
    const Model model = fit(data, model_of("y ~ lasso(.)", 2));
    EXPECT_THAT(chosen(model, 1), ::testing::IsSupersetOf({0, 1, 2, 3, 4}));
    EXPECT_THAT(chosen(model, 2), ::testing::IsSupersetOf({100, 101, 102, 103, 104}));
    EXPECT_LE(chosen(model, 1).size() + chosen(model, 2).size(), 15);
  }
}

TEST(Lasso, InTheGateHasNoBaseline) {
  Columns columns(1500, 10);
  const Data data = columns.with([&](int i) {
    const double draw = columns.draws.uniform() * (2 + 2 * std::exp(1.5 * columns.unit(3, i)));
    return (draw < 1.2 ? 10 : draw < 2 ? 20 : 0) + columns.draws.normal();
  });
  Description description = model_of("y ~ 1", 3);
  description.gate = "~ lasso(.)";
  const Model model = fit(data, description);
  EXPECT_EQ(chosen(model, 1, "logit"), std::set{3});
  EXPECT_NEAR(coefficient(model, 1, "logit", "x3").estimate, 1.4, 0.25);
  // Against component 1, both others would need a slope. Here at most one has any, by chance.
  const auto size = [&](int component) { return std::fabs(coefficient(model, component, "logit", "x3").estimate); };
  EXPECT_EQ(std::fmin(size(2), size(3)), 0);
  EXPECT_LT(std::fmax(size(2), size(3)), 0.15);
}

TEST(Lasso, MiniBatchesGiveTheSameZeros) {
  Columns columns(1000, 12);
  const Data data = columns.counts();
  const Description description = model_of("y ~ lasso(., lambda = 0.2)", 1, {"poisson"});
  const Model trained = fit(data, description, {{}, "rmsprop"});
  EXPECT_EQ(chosen(trained, 1), (std::set{0, 1}));
  EXPECT_NEAR(slope(trained, 0), slope(fit(data, description), 0), 5e-3);
}

TEST(Entropy, EmptiesTheSurplusComponents) {
  for (const char* solver : {"auto", "adam"}) {
    Columns columns(1500, 1);
    const Data data = columns.with([&](int i) {
      const int component = i % 10 < 5 ? 0 : i % 10 < 8 ? 1 : 2;
      return 5 * component + (component - 1) * columns.x[0][i] + 0.6 * columns.draws.normal();
    });
    Description description = model_of("y ~ x0", 10);
    description.entropy = 0.05;
    const Summary summary = fit(data, description, {{}, solver}).summary();
    EXPECT_THAT(summary.mixing_weights, ::testing::Pointwise(::testing::DoubleNear(0.02), {0.5, 0.3, 0.2})) << solver;
    EXPECT_THAT(summary.warnings, ::testing::Contains(::testing::HasSubstr("the entropy penalty emptied")));
  }
}

}  // namespace
}  // namespace cumix::testing
