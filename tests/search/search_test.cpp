#include <format>

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

Data only(const std::vector<double>& y) { return Data().add_numbers("y", y); }

double sigma(const Model& model, int component) {
  return std::exp(coefficient(model, component, "sigma", "(Intercept)").estimate);
}

TEST(Search, LargeDataRecoversTheTruthWhateverTheThreads) {
  const Data data = TwoLines(60'000).data();
  Description description = model_of("y ~ x", 2);
  description.gate = "~ w";
  const Model model = fit(data, description, {{.threads = 1}});
  for (const auto& [component, parameter, term, truth] : {std::tuple{1, "mu", "x", 2.0},
                                                          {2, "mu", "(Intercept)", -2.0},
                                                          {1, "sigma", "(Intercept)", std::log(0.5)},
                                                          {2, "logit", "w", -1.0}}) {
    const Coefficient& found = coefficient(model, component, parameter, term);
    EXPECT_NEAR(found.estimate, truth, 4 * found.std_error.value_or(0)) << parameter;
    EXPECT_LT(found.std_error.value_or(1), 0.02);
  }
  EXPECT_EQ(fit(data, description, {{.threads = 3}}).summary_json(), model.summary_json());
  EXPECT_NEAR(fit(data, description, {{.precision = "single"}}).summary().loglik, model.summary().loglik, 0.02);
}

TEST(Search, FindsAComponentTooRareForTheSubsample) {
  Simulator draws;
  const Model model = fit(
      only(Simulator::column(300'000, [&](int i) { return draws.normal() + (i % 10'000 == 0 ? 12 : 4 * (i % 2)); })),
      model_of("y ~ 1", 3));
  EXPECT_EQ(model.summary().cluster_sizes[2], 30);
}

TEST(Search, FindsManyComponents) {
  Simulator draws;
  const Model model =
      fit(only(Simulator::column(2400, [&](int i) { return draws.normal() + 10 * (i % 12); })), model_of("y ~ 1", 12));
  EXPECT_THAT(model.summary().cluster_sizes, ::testing::Each(200));
}

TEST(Search, ASpikeOnTiesIsNotAFit) {
  Simulator draws;
  const Model model =
      fit(only(Simulator::column(600, [&](int i) { return i % 20 == 0 ? -2 : draws.normal() + 5 * (i % 2); })),
          model_of("y ~ 1", 2));
  EXPECT_GT(std::min(sigma(model, 1), sigma(model, 2)), 0.8);
}

TEST(Search, WildValuesDoNotHideTheRest) {
  for (const double size : {1e7, 1e30}) {
    Simulator draws;
    const Model model =
        fit(only(Simulator::column(
                606, [&](int i) { return i < 6 ? size * draws.normal() : draws.normal() + 6 * (i % 2); })),
            model_of("y ~ 1", 3));
    EXPECT_NEAR(sigma(model, 1), 1, 0.15);
    EXPECT_NEAR(sigma(model, 2), 1, 0.15);
    EXPECT_EQ(model.summary().cluster_sizes[2], 6);
  }
}

TEST(Search, AComponentThatNearlyInterpolatesIsNotPreferred) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    Simulator draws(seed);
    Data data;
    std::vector<double> y = draws.normals(100);
    for (int j = 0; j < 10; ++j) {
      const std::vector<double> x = draws.normals(100);
      const double slopes[] = {0.5 * draws.normal(), 0.5 * draws.normal()};
      y = Simulator::column(100, [&](int i) { return y[i] + slopes[i % 2] * x[i]; });
      data.add_numbers("x" + std::to_string(j), x);
    }
    const Model model = fit(data.add_numbers("y", y), model_of("y ~ .", 2));
    EXPECT_GT(std::min(sigma(model, 1), sigma(model, 2)), 0.2) << seed;
  }
}

TEST(Search, ALevelTooRareForTheSubsampleStillGetsItsScale) {
  Simulator draws;
  std::vector<std::string> level(20'000, "common");
  for (int i = 0; i < 80; ++i) {
    level[i] = "rare" + std::to_string(i % 20);
  }
  const Model model =
      fit(only(draws.normals(20'000)).add_text("g", level), model_of("y ~ g", 1, {"normal"}, {"sigma ~ g"}));
  EXPECT_TRUE(model.summary().converged);
  EXPECT_NEAR(sigma(model, 1), 1, 0.02);
}

TEST(Solvers, TheNegativeBinomialGainsNothingFromRoundingNearItsLimit) {
  for (const char* precision : {"double", "single"}) {
    const double loglik =
        fit(data_set("patent"), model_of("Patents ~ lgRD", 3, {"negbinomial"}), {{.precision = precision}})
            .summary()
            .loglik;
    EXPECT_NEAR(loglik, -200.924, 2e-3) << precision;
  }
}

TEST(Search, FindsComponentsWhoseScalesSpanOrdersOfMagnitude) {
  Simulator draws;
  Data covariates;
  std::vector<std::string> values;
  for (int j = 0; j < 6; ++j) {
    covariates.add_numbers(std::format("x{}", j), draws.normals(1500));
    for (const char* predictor : {"mu[1]", "mu[2]", "mu[3]", "sigma[1]", "sigma[2]", "sigma[3]"}) {
      values.push_back(std::format("{}:x{} = {}", predictor, j, 4 * draws.uniform() - 2));
    }
  }
  const std::string terms = "x0 + x1 + x2 + x3 + x4 + x5";
  const Description description = model_of("y ~ " + terms, 3, {"normal"}, {"sigma ~ " + terms});
  const Model truth = define(description, values);
  const Data data = truth.simulate(&covariates).data();
  const std::vector<double> densities = truth.predict(data, {"log_density"}).values;
  // The maximum next to the truth gains about a half for each of its 44 parameters.
  EXPECT_GT(fit(data, description).summary().loglik, std::ranges::fold_left(densities, 0.0, std::plus()) + 12);
}

TEST(Search, RestrainsScalesThatTheDataCannotSupport) {
  Simulator draws;
  Data data;
  for (const char* name : {"y", "a", "b", "c", "d", "e", "f"}) {
    data.add_numbers(name, draws.normals(60));
  }
  // Five components of 14 parameters need more than 60 rows.
  const Description description = model_of("y ~ .", 5, {"normal"}, {"sigma ~ ."});
  const Summary summary = fit(data, description, {.starts = 8}).summary();
  EXPECT_EQ(summary.k, 5);
  EXPECT_TRUE(std::isfinite(summary.loglik));
  EXPECT_THAT(summary.warnings.at(0), HasSubstr("ridge penalty"));
  EXPECT_THAT(refusal<NoFitError>([&] { fit(data, description, {.solver = "em", .starts = 8}); }),
              HasSubstr("collapsed"));

  data.add_numbers("rating", Simulator::column(60, [](int i) { return i % 3; }));
  EXPECT_THAT(refusal<NoFitError>([&] { fit(data, model_of("rating ~ 1", 4, {"normal"}, {"sigma ~ a"})); }),
              HasSubstr("collapsed"));
}

TEST(Search, SaysWhyNoFitExists) {
  const Data ratings = only(Simulator::column(300, [](int i) { return i % 3; }));
  EXPECT_THAT(refusal<NoFitError>([&] { fit(ratings, model_of("y ~ 1", 3)); }),
              AllOf(HasSubstr("for y"), HasSubstr("distinct rows")));
  EXPECT_THAT(refusal<NoFitError>([&] { fit(TwoLines(50).data(), model_of("I(2 * x + 1) ~ x", 1)); }),
              HasSubstr("exactly"));
  EXPECT_THAT(refusal<NoFitError>([&] { fit(only({4, 4, 4}), model_of("y ~ 1", 1, {"gamma"})); }),
              HasSubstr("exactly"));
}

TEST(Solvers, AMaximumAtInfinityIsApproachedAndNamed) {
  TwoLines lines(300);
  Simulator draws(2);
  lines.y = Simulator::column(300, [&](int i) { return draws.normal() + (lines.w[i] > 0 ? 20 : 0); });
  Description description = model_of("y ~ 1", 2);
  description.gate = "~ w";
  const Model model = fit(lines.data(), description);
  EXPECT_TRUE(model.summary().converged);
  EXPECT_FALSE(coefficient(model, 2, "logit", "w").std_error);
  EXPECT_NEAR(coefficient(model, 1, "mu", "(Intercept)").std_error.value_or(0),
              sigma(model, 1) / std::sqrt(model.summary().cluster_sizes[0]), 1e-6);
  EXPECT_THAT(model.summary().warnings, Contains(HasSubstr("logit[2]:w")));
}

TEST(Solvers, NegativeBinomialWithoutOverdispersionIsPoisson) {
  const Data data = only(Simulator::column(200, [](int i) { return 3 + i % 3; }));
  const Model model = fit(data, model_of("y ~ 1", 1, {"negbinomial"}));
  EXPECT_NEAR(model.summary().loglik, fit(data, model_of("y ~ 1", 1, {"poisson"})).summary().loglik, 1e-6);
  EXPECT_FALSE(coefficient(model, 1, "size", "(Intercept)").std_error);
  EXPECT_TRUE(coefficient(model, 1, "mu", "(Intercept)").std_error);
}

/// The least-absolute-deviations line passes through two of the points, so trying all pairs finds it.
TEST(Solvers, LaplaceEndsOnTheExactVertex) {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const TwoLines lines(41, seed);
    std::pair<double, double> best{HUGE_VAL, 0};
    for (int a = 0; a < 41; ++a) {
      for (int b = 0; b < a; ++b) {
        const double slope = (lines.y[a] - lines.y[b]) / (lines.x[a] - lines.x[b]);
        double total = 0;
        for (int i = 0; i < 41; ++i) {
          total += std::fabs(lines.y[i] - lines.y[a] - slope * (lines.x[i] - lines.x[a]));
        }
        best = std::min(best, {total, slope});
      }
    }
    const Model model = fit(lines.data(), model_of("y ~ x", 1, {"laplace"}));
    EXPECT_TRUE(model.summary().converged);
    EXPECT_NEAR(coefficient(model, 1, "mu", "x").estimate, best.second, 1e-7);
    EXPECT_NEAR(model.summary().loglik, -41 * (std::log(2 * best.first / 41) + 1), 1e-8);
  }
}

TEST(Solvers, AFitThatIsCutShortSaysSo) {
  const Summary summary =
      fit(TwoLines(300).data(), model_of("y ~ x", 3), {.solver = "plain_em", .max_iterations = 3}).summary();
  EXPECT_FALSE(summary.converged);
  EXPECT_THAT(summary.warnings, Contains(HasSubstr("limit of 3 iterations")));
}

TEST(Solvers, WideBlocksConvergeOnTheApproximateMetric) {
  Simulator draws;
  Data data;
  std::vector<double> y = Simulator::column(3000, [&](int i) { return draws.normal() + 30 * (i % 2); });
  for (int j = 0; j < 60; ++j) {
    const std::vector<double> x = draws.normals(3000);
    y = Simulator::column(3000, [&](int i) { return y[i] + (i % 2 == 0 ? 0.5 : -0.5) * x[i]; });
    data.add_numbers("x" + std::to_string(j), x);
  }
  const Model model = fit(data.add_numbers("y", y), model_of("y ~ .", 2), {.starts = 6});
  EXPECT_TRUE(model.summary().converged);
  EXPECT_NEAR(sigma(model, 1), 1, 0.1);
  EXPECT_NEAR(std::fabs(coefficient(model, 2, "mu", "x59").estimate), 0.5, 0.1);
}

}  // namespace
}  // namespace cumix::testing
