#include <gmock/gmock.h>

#include <algorithm>

#include "host/api/loaded.hpp"
#include "host/inference/bootstrap.hpp"
#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

Description experts() { return {.responses = {{"y ~ x"}}, .gate = "~ w"}; }

double error_of(const Model& model, std::size_t index) {
  return model.summary().coefficients[index].std_error.value_or(0);
}

TEST(Coverage, ConfidenceAndPredictionIntervalsCoverAsTheyShould) {
  const Data covariates = TwoLines(500).data();
  const Model truth =
      define(experts(), {"mu[1]:(Intercept) = 1", "mu[1]:x = 2", "sigma[1]:(Intercept) = -0.7",
                         "mu[2]:(Intercept) = -2", "mu[2]:x = -1", "logit[2]:(Intercept) = -0.8", "logit[2]:w = -1"});
  constexpr int runs = 400;
  std::vector<double> covered(8);
  double predicted = 0;
  int rejected = 0;
  for (int run = 0; run < runs; ++run) {
    const Model model = fit(truth.simulate(&covariates, 0, run).data(), experts(), {{.threads = 1}, "auto", 3});
    for (std::size_t i = 0; i < covered.size(); ++i) {
      const Coefficient& found = model.summary().coefficients[i];
      const double value = truth.summary().coefficients[i].estimate;
      covered[i] += found.lower < value && value < found.upper ? 1.0 / runs : 0;
    }
    rejected += model.test({"mu[1]:x + 2 * mu[2]:x = 0", "logit[2]:w = -1"}).p_value < 0.05 ? 1 : 0;
    const Frame fresh = truth.simulate(&covariates, 100, runs + run);
    const Predictions interval = model.predict(fresh.data(), {"interval:0.9"}, {.threads = 1});
    for (int i = 0; i < 100; ++i) {
      const double y = fresh["y"].values[i];
      predicted += interval.column(0)[i] < y && y < interval.column(1)[i] ? 0.01 / runs : 0;
    }
  }
  // Three standard errors of a share of 400 runs are 0.033.
  EXPECT_THAT(covered, ::testing::Each(::testing::DoubleNear(0.95, 0.033)));
  EXPECT_NEAR(static_cast<double>(rejected) / runs, 0.05, 0.033);
  EXPECT_NEAR(predicted, 0.9, 0.01);
}

TEST(Errors, TestsAndIntervalsFollowFromTheError) {
  const Model model = fit(data_set("npreg"), model_of("yn ~ x + I(x^2)", 2), {.level = 0.9});
  const Coefficient& square = coefficient(model, 1, "mu", "I(x^2)");
  const double error = square.std_error.value_or(0);
  EXPECT_NEAR(square.z.value_or(0), square.estimate / error, 1e-12);
  EXPECT_NEAR(square.upper.value_or(0), square.estimate + 1.6448536269514722 * error, 1e-12);
  EXPECT_NEAR(model.covariance(2, 2), error * error, 1e-15);
  const WaldTest single = model.test({"mu[1]:I(x^2) = 0"});
  EXPECT_NEAR(single.p_value, square.p_value.value_or(-1), 1e-12);

  const double gap = model.summary().coefficients[1].estimate - model.summary().coefficients[5].estimate;
  const WaldTest equal = model.test({"mu[1]:x = mu[2]:x", "2*mu[2]:x - 2*mu[1]:x = 0"});
  EXPECT_EQ(equal.df, 1);
  EXPECT_NEAR(equal.statistic,
              gap * gap / (model.covariance(1, 1) + model.covariance(5, 5) - 2 * model.covariance(1, 5)), 1e-8);
  for (const auto& [hypothesis, part] : {std::pair{"mu[1]:z = 0", "no coefficient 'mu[1]:z'"},
                                         {"mu[1]:x", "expected an equation"},
                                         {"mu[1]:x = 0 = 1", "contradict"},
                                         {"mu[1]:x * mu[2]:x = 1", "not linear"}}) {
    const std::vector<std::string> hypotheses{hypothesis};
    EXPECT_THAT(refusal([&] { static_cast<void>(model.test(hypotheses)); }), HasSubstr(part));
  }
}

/// Of a mean, the sandwich variance is the sum over units of their squared total residual, over n squared.
TEST(Errors, TheSandwichIsClusteredByGroup) {
  Simulator draws;
  const std::vector<double> effect = draws.normals(40);
  const std::vector<double> y = Simulator::column(400, [&](int i) { return effect[i % 40] + draws.normal(); });
  const Data data = Data().add_numbers("y", y).add_numbers("id", Simulator::column(400, [](int i) { return i % 40; }));
  const Description description{.responses = {{"y ~ 1"}}, .k = 1, .group = "id"};
  const Model model = fit(data, description, {.errors = "sandwich"});
  std::vector<double> totals(40);
  for (int i = 0; i < 400; ++i) {
    totals[i % 40] += y[i] - model.summary().coefficients[0].estimate;
  }
  const double expected = std::sqrt(std::inner_product(totals.begin(), totals.end(), totals.begin(), 0.0)) / 400;
  EXPECT_NEAR(error_of(model, 0), expected, 1e-9);
  EXPECT_NEAR(error_of(fit(data, description, {.bootstrap = 1000}), 0), expected, 0.07 * expected);
}

TEST(Errors, LeverageAndUnequalWeightsAreNotFlatness) {
  const Data table =
      Data().add_numbers("y", {0, 1, 0, 1}).add_numbers("x", {0, 0, 1, 1}).add_numbers("n", {1e6, 1e5, 20, 30});
  const Model model = fit(table, {.responses = {{"y ~ x", {"bernoulli"}}}, .k = 1, .weights = "n"});
  EXPECT_NEAR(error_of(model, 1), std::sqrt(1e-6 + 1e-5 + 1.0 / 20 + 1.0 / 30), 1e-6);

  TwoLines lines(300);
  const Description logistic = model_of("I(y > 0) ~ x", 1, {"bernoulli"});
  const double expected = error_of(fit(lines.data(), logistic), 1);
  lines.x.push_back(1e5);
  lines.w.push_back(0);
  lines.y.push_back(1);
  EXPECT_NEAR(error_of(fit(lines.data(), logistic), 1), expected, 1e-4);
}

TEST(Errors, WhatIsUnidentifiedIsNamedAndTheRestKeepTheirs) {
  const TwoLines lines(300);
  const Model model =
      fit(lines.data(), {.responses = {{"I(w > 0) ~ 1", {"bernoulli"}},
                                       {"y ~ shared(1) + shared(x)", {"normal"}, {"sigma ~ shared(1)"}}}});
  EXPECT_FALSE(coefficient(model, 2, "logit", "(Intercept)").std_error);
  EXPECT_NEAR(coefficient(model, 0, "sigma", "(Intercept)").std_error.value_or(0), 1 / std::sqrt(600), 1e-6);
  EXPECT_THAT(model.summary().warnings, ::testing::Contains(HasSubstr("logit[2]:(Intercept)")));
  EXPECT_THAT(refusal([&] { static_cast<void>(model.test({"logit[2]:(Intercept) = 0"})); }),
              HasSubstr("no standard error"));
}

TEST(Bootstrap, AgreesWithTheSandwichAndRepeatsToTheBit) {
  for (const int rows : {350, 3000}) {
    const Data data = TwoLines(rows).data();
    const Model sandwich = fit(data, experts(), {.starts = 4, .errors = "sandwich"});
    Options options{.starts = 4, .bootstrap = 600};
    const Model resampled = fit(data, experts(), options);
    EXPECT_EQ(resampled.summary().bootstrap_replicates, 600);
    for (std::size_t i = 0; i < 8; ++i) {
      const Coefficient& found = resampled.summary().coefficients[i];
      EXPECT_NEAR(error_of(resampled, i) / error_of(sandwich, i), 1, 0.13) << found.label;
      EXPECT_NEAR((found.upper.value_or(0) - found.lower.value_or(0)) / error_of(resampled, i), 3.92, 0.4)
          << found.label;
    }
    options.threads = 3;
    EXPECT_EQ(fit(data, experts(), options).summary_json(), resampled.summary_json());
  }
}

TEST(Errors, LaplaceWithFewGroups) {
  Simulator draws;
  const std::vector<double> y =
      Simulator::column(1200, [&](int i) { return 10 * (i % 2) + std::log(draws.uniform() / draws.uniform()); });
  const Data data = Data().add_numbers("y", y).add_numbers("id", Simulator::column(1200, [](int i) { return i % 4; }));
  EXPECT_NEAR(error_of(fit(data, {.responses = {{"y ~ 1", {"laplace"}}}, .group = "id"}), 0), 1 / std::sqrt(600),
              0.008);
}

TEST(Bootstrap, ReplicatesThatRunOffAreNamedAndDoNotSwampTheError) {
  const Model model = fit(data_set("patent"), {.responses = {{"Patents ~ lgRD", {"poisson"}}}, .k = 3, .gate = "~ RDS"},
                          {.bootstrap = 200});
  EXPECT_LT(coefficient(model, 2, "mu", "lgRD").std_error.value_or(1), 0.4);
  EXPECT_THAT(model.summary().warnings, ::testing::Contains(HasSubstr("run far off")));
}

TEST(Bootstrap, WholeWeightsAreResampledAsCopies) {
  const Data table = Data().add_numbers("y", {0, 1}).add_numbers("n", {700, 300});
  const Model model =
      fit(table, {.responses = {{"y ~ 1", {"bernoulli"}}}, .k = 1, .weights = "n"}, {.bootstrap = 1000});
  EXPECT_NEAR(error_of(model, 0), std::sqrt(1.0 / 700 + 1.0 / 300), 0.005);
}

TEST(Bootstrap, SwitchedLabelsAreAlignedToTheFit) {
  Description description = experts();
  description.k = 3;
  Watch watch("test");
  const Loaded loaded(TwoLines(50).data(), description, {}, watch);
  const Posed posed = loaded.pose(3);
  const Problem& problem = *posed.problem;
  const Vector theta = Simulator().normals(problem.map.size());
  const Vector switched = problem.adopt(problem, theta, std::vector{2, 0, 1});
  ASSERT_NE(switched, theta);
  EXPECT_THAT(align_labels(problem, switched, theta, Vector(problem.layout.predictors.size(), 1)),
              ::testing::Pointwise(::testing::DoubleNear(1e-12), theta));
}

TEST(ComponentTest, RejectsTooFewComponentsAndKeepsItsLevel) {
  const auto p_value = [](const Data& data, const Description& description, int replicates, std::uint64_t seed) {
    return fit(data, description, {.seed = seed, .test_k = replicates})
        .summary()
        .component_test.value_or(ComponentTest{0, NAN})
        .p_value;
  };
  EXPECT_EQ(p_value(TwoLines(150).data(), model_of("y ~ x", 1), 49, 1), 0.02);
  EXPECT_EQ(p_value(data_set("patent"), model_of("Patents ~ lgRD", 1, {"poisson"}), 49, 1), 0.02);
  double mean = 0;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    mean += p_value(Data().add_numbers("y", Simulator(seed).normals(80)), model_of("y ~ 1", 1), 9, seed) / 60;
  }
  // Under the null hypothesis p is uniform on 0.1, 0.2, ..., 1, and this mean has a standard error of 0.037.
  EXPECT_NEAR(mean, 0.55, 0.11);
}

}  // namespace
}  // namespace cumix::testing
