// Fits with point masses and uniform components, against closed forms and plain loops.

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Values = std::vector<double>;

Description inflated(Description description, Values values) {
  description.inflate = std::move(values);
  return description;
}

Data response(Values y) { return Data().add_numbers("y", std::move(y)); }

/// The highest log-likelihood of categories with these counts.
double multinomial_loglik(const Values& counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  return std::accumulate(counts.begin(), counts.end(), 0.0,
                         [&](double sum, double n) { return sum + n * std::log(n / total); });
}

/// The highest log-likelihood of one normal distribution.
double normal_loglik(const Values& y) {
  const auto n = static_cast<double>(y.size());
  const long double mean = std::accumulate(y.begin(), y.end(), 0.0L) / n;
  const long double scatter = std::accumulate(y.begin(), y.end(), 0.0L,
                                              [&](long double sum, double x) { return sum + (x - mean) * (x - mean); });
  return -0.5 * n * (std::log(2 * std::numbers::pi * static_cast<double>(scatter) / n) + 1);
}

Values padded(Values values, int count, double with) {
  values.resize(values.size() + count, with);
  return values;
}

/// 300 rows of two lines, and 300 zeros.
struct LinesAndZeros : TwoLines {
  LinesAndZeros() : TwoLines(600) { std::fill(y.begin() + 300, y.end(), 0); }

  [[nodiscard]] static double loglik(int k) {
    const TwoLines all(600);
    const Data lines =
        response({all.y.begin(), all.y.begin() + 300}).add_numbers("x", {all.x.begin(), all.x.begin() + 300});
    return fit(lines, model_of("y ~ x", k)).summary().loglik + multinomial_loglik({300, 300});
  }
};

TEST(PointMass, AloneExplainsItsRowsInAContinuousModel) {
  for (const auto& [centre, spread] : {std::pair{0.0, 1.0}, {1e9, 0.01}, {5.0, 300.0}}) {
    Simulator draws;
    const Values y =
        Simulator::column(200, [&, centre = centre, spread = spread](int) { return centre + spread * draws.normal(); });
    for (const char* precision : {"double", "single"}) {
      const Summary summary =
          fit(response(padded(y, 200, 0)), inflated(model_of("y ~ 1", 1), {0}), {{.precision = precision}}).summary();
      const double tolerance = precision == std::string("double") ? 1e-8 : 1e-3;
      EXPECT_EQ(summary.k, 1);
      EXPECT_EQ(summary.df, 3);
      EXPECT_THAT(summary.mixing_weights, ElementsAre(DoubleNear(0.5, tolerance), DoubleNear(0.5, tolerance)));
      EXPECT_THAT(summary.cluster_sizes, ElementsAre(200, 200));
      EXPECT_NEAR(summary.loglik, normal_loglik(y) + multinomial_loglik({200, 200}), tolerance);
    }
  }
}

TEST(PointMass, TakesNoRowThatOnlyRoundsToIt) {
  const Data data = response({0, 0, 1e-60, 3, 4, 5, 6, 8});
  for (const char* precision : {"double", "single"}) {
    EXPECT_THAT(fit(data, inflated(model_of("y ~ 1", 1), {0}), {{.precision = precision}}).summary().cluster_sizes,
                ElementsAre(6, 2));
  }
}

TEST(PointMass, MayLieOutsideTheSupport) {
  Simulator draws;
  const Values y = Simulator::column(100, [&](int) { return std::exp(draws.normal()); });
  const Data data = response(padded(padded(padded(y, 30, 0), 20, 1), 10, -9));
  const Summary alone = fit(response(y), model_of("y ~ 1", 1, {"gamma"})).summary();
  const Summary summary = fit(data, inflated(model_of("y ~ 1", 1, {"gamma"}), {0, 1, -9})).summary();
  EXPECT_NEAR(summary.loglik, alone.loglik + multinomial_loglik({100, 30, 20, 10}), 1e-8);
  EXPECT_THAT(summary.cluster_sizes, ElementsAre(100, 30, 20, 10));
  EXPECT_NEAR(summary.coefficients[1].std_error.value_or(0), alone.coefficients[1].std_error.value_or(1), 1e-7);
  EXPECT_NEAR(summary.coefficients[2].std_error.value_or(0), std::sqrt(1 / 100.0 + 1 / 30.0), 1e-7);
}

// The positive counts fix the mean through mu / (1 - e^-mu), and the share of zeros is then matched exactly.
TEST(PointMass, AddsToACountDensity) {
  const Data data = response({0, 1, 2, 3, 4, 5}).add_numbers("n", {50, 10, 14, 12, 9, 5});
  double mu = 2.7;
  for (int step = 0; step < 100; ++step) {
    mu = 2.7 * (1 - std::exp(-mu));
  }
  Description description = inflated(model_of("y ~ 1", 1, {"poisson"}), {0});
  description.weights = "n";
  const Model model = fit(data, description);
  EXPECT_NEAR(coefficient(model, 1, "mu", "(Intercept)").estimate, std::log(mu), 1e-7);
  EXPECT_NEAR(model.summary().mixing_weights[0], 0.5 / (1 - std::exp(-mu)), 1e-7);
}

// Two trials leave two free probabilities, which p and the mass match: P(2) / P(1) = p / (2 q).
TEST(PointMass, CountsTheSuccessesOfABinomial) {
  const Data data = response(padded(padded(Values(60, 0), 20, 1), 20, 2)).add_numbers("n", Values(100, 2));
  const Model model = fit(data, inflated(model_of("cbind(y, n - y) ~ 1", 1, {"binomial"}), {0}));
  EXPECT_NEAR(model.summary().loglik, multinomial_loglik({60, 20, 20}), 1e-8);
  EXPECT_NEAR(coefficient(model, 1, "p", "(Intercept)").estimate, std::log(2), 1e-6);
  EXPECT_THAT(refusal([&] { fit(data, inflated(model.description(), {3})); }), HasSubstr("trials are only 2"));
}

TEST(PointMass, KeepsItsOwnLogitOverARangeOfK) {
  LinesAndZeros rows;
  Description description = inflated(model_of("y ~ x", 1), {0});
  description.logits = {"logit[2] ~ w"};
  description.k_max = 3;
  const Model model = fit(rows.data(), description);
  ASSERT_EQ(model.summary().k, 2);
  EXPECT_GT(model.summary().mixing_weights[0], model.summary().mixing_weights[1]);
  const Model logistic = fit(rows.data(), model_of("I(y == 0) ~ w", 1, {"bernoulli"}));
  const Coefficient& expected = coefficient(logistic, 1, "p", "w");
  EXPECT_NEAR(coefficient(model, 3, "logit", "w").estimate, expected.estimate, 1e-6);
  EXPECT_NEAR(coefficient(model, 3, "logit", "w").std_error.value_or(0), expected.std_error.value_or(1), 1e-6);
}

TEST(PointMass, NeedsEveryResponseToEqualIt) {
  const Values a{0, 1, 2, 4, 7};
  const Values b{30, 0, 50, 20, 90};
  const Data data = Data().add_numbers("a", padded(a, 3, 0)).add_numbers("b", padded(b, 3, 0));
  Description description{.responses = {{"a ~ 1"}, {"b ~ 1"}}, .k = 1, .inflate = {0}};
  EXPECT_NEAR(fit(data, description).summary().loglik, normal_loglik(a) + normal_loglik(b) + multinomial_loglik({5, 3}),
              1e-8);
  description.responses[0].families = {"gamma"};
  EXPECT_THAT(refusal([&] { fit(data, description); }), HasSubstr("in which every response equals it"));
}

TEST(PointMass, TakesWholeGroups) {
  Description description = inflated(model_of("y ~ 1", 1), {0});
  description.group = "id";
  const Values y{1, 3, 4, 8, 9, 15};
  const Values id{1, 1, 2, 2, 3, 3, 4, 4, 4};
  EXPECT_NEAR(fit(response(padded(y, 3, 0)).add_numbers("id", id), description).summary().loglik,
              normal_loglik(y) + multinomial_loglik({3, 1}), 1e-8);
  const Data mixed = response({1, 3, 4, 0, 9, 15, 0, 0, 0}).add_numbers("id", id);
  EXPECT_THAT(refusal([&] { fit(mixed, description); }), HasSubstr("row 4: a group has one component"));
  description.responses[0].families = {"poisson"};
  EXPECT_THAT(fit(mixed, description).summary().cluster_sizes, ElementsAre(6, 3));
}

TEST(PointMass, EverySolverAndStartReachesTheMaximumOfTheOtherRows) {
  const LinesAndZeros rows;
  const Values labels =
      Simulator::column(600, [&](int i) { return std::fabs(rows.y[i] - 1 - 2 * rows.x[i]) < 1 ? 1 : 2; });
  const Data data = rows.data().add_numbers("label", labels);
  const Description description = inflated(model_of("y ~ x", 2), {0});
  const double expected = LinesAndZeros::loglik(2);
  for (const auto& [solver, tolerance] :
       {std::pair{"auto", 1e-6}, {"em", 1e-6}, {"plain_em", 1e-6}, {"lbfgs", 1e-6}, {"sem", 0.5}, {"cem", 5.0}}) {
    const Summary summary = fit(data, description, {.solver = solver, .starts = 10}).summary();
    EXPECT_NEAR(summary.loglik, expected, tolerance) << solver;
    EXPECT_EQ(summary.cluster_sizes[2], 300) << solver;
  }
  EXPECT_NEAR(fit(data, description, {.start_labels = "label"}).summary().loglik, expected, 1e-6);
  const Summary pruned = fit(data, inflated(model_of("y ~ x", 2), {0}), {.min_weight = 0.3}).summary();
  EXPECT_EQ(pruned.k, 1);
  EXPECT_NEAR(pruned.loglik, LinesAndZeros::loglik(1), 1e-6);
}

TEST(PointMass, KnownRowsMustSuitTheirComponents) {
  Description description = inflated(model_of("y ~ 1", 1, {"poisson"}), {0});
  description.known = "label";
  const auto labelled = [](Values labels) {
    return response({0, 0, 0, 1, 2, 5}).add_numbers("label", std::move(labels));
  };
  const Model model = fit(labelled({2, 2, 1, NAN, 1, 1}), description);
  EXPECT_NEAR(coefficient(model, 1, "mu", "(Intercept)").estimate, std::log(2), 1e-7);
  EXPECT_NEAR(model.summary().mixing_weights[1], 1 / 3.0, 1e-7);
  EXPECT_THAT(refusal([&] { fit(labelled({2, 2, 1, 2, 1, 1}), description); }),
              HasSubstr("row 4: label gives the row to component 2"));
  description.responses[0].families = {"normal"};
  EXPECT_THAT(refusal([&] { fit(labelled({2, 2, 1, 1, 1, 1}), description); }),
              HasSubstr("row 3: label gives the row to component 1"));
}

TEST(PointMass, AddsNoJacobianToHeldOutRows) {
  const LinesAndZeros rows;
  const auto held_out = [&](const char* formula) {
    return fit(rows.data(), inflated(model_of(formula, 1), {0}), {.criterion = "cv"})
        .summary()
        .selection.at(0)
        .cv_loglik.value_or(NAN);
  };
  EXPECT_NEAR(held_out("y ~ x") - held_out("I(1000 * y) ~ x"), 300 * std::log(1000), 1e-4);
}

TEST(PointMass, ReplicatesKeepTheMass) {
  const LinesAndZeros rows;
  const Model model = fit(rows.data(), inflated(model_of("y ~ x", 1), {0}), {.bootstrap = 400, .test_k = 19});
  EXPECT_NEAR(coefficient(model, 2, "logit", "(Intercept)").std_error.value_or(0), std::sqrt(2 / 300.0), 0.01);
  const ComponentTest test = model.summary().component_test.value_or(ComponentTest{});
  EXPECT_NEAR(test.statistic, 2 * (LinesAndZeros::loglik(2) - LinesAndZeros::loglik(1)), 0.01);
  EXPECT_EQ(test.replicates, 19);
  EXPECT_EQ(test.p_value, 0.05);
}

TEST(PointMass, ThatNoRowEqualsIsEmpty) {
  const Values y{1, 3, 4, 8, 9, 15};
  const Summary summary = fit(response(y), inflated(model_of("y ~ 1", 1), {7})).summary();
  EXPECT_TRUE(summary.converged);
  EXPECT_NEAR(summary.loglik, normal_loglik(y), 1e-7);
  EXPECT_THAT(summary.warnings, Contains(HasSubstr("the point mass at 7 is empty")));
}

TEST(PointMass, Refusals) {
  const auto message = [](const char* family, Values masses, std::vector<std::string> params = {}) {
    return refusal([&] { fit(response({0, 0, 1, 2, 2}), inflated(model_of("y ~ 1", 1, {family}, params), masses)); });
  };
  EXPECT_THAT(message("gamma", {}),
              HasSubstr("y is 0, but family gamma needs values above 0; to model the zeros, add --inflate 0"));
  EXPECT_THAT(message("gamma", {1}), HasSubstr("add 0 to --inflate"));
  EXPECT_THAT(message("normal", {0, -0.0}), HasSubstr("twice"));
  EXPECT_THAT(message("normal", {NAN}), HasSubstr("finite"));
  EXPECT_THAT(message("normal", {HUGE_VAL}), HasSubstr("finite"));
  EXPECT_THAT(message("poisson", {0.5}), HasSubstr("whole numbers"));
  EXPECT_THAT(message("poisson", {-1}), HasSubstr("whole numbers"));
  EXPECT_THAT(message("normal", {0, 1, 2}), HasSubstr("every row equals"));
  EXPECT_THAT(message("normal", {0}, {"value[2] ~ 1"}), HasSubstr("no parameter to estimate"));
}

/// A standard normal, and noise that reaches from -7.3 to 12.1 exactly.
Values noisy_normal() {
  Simulator draws;
  Values y = Simulator::column(300, [&](int i) { return i % 5 == 0 ? 19 * draws.uniform() - 7 : draws.normal(); });
  y.insert(y.end(), {-7.3, 12.1});
  return y;
}

TEST(Uniform, AgreesWithPlainEm) {
  const Values y = noisy_normal();
  double noise = 0.5;
  double mean = 0;
  double variance = 1;
  double loglik = 0;
  for (int iteration = 0; iteration < 500; ++iteration) {
    double sums[3] = {};
    loglik = 0;
    for (const double x : y) {
      const double signal = (1 - noise) * std::exp(-0.5 * (x - mean) * (x - mean) / variance) /
                            std::sqrt(2 * std::numbers::pi * variance);
      const double total = signal + noise / 19.4;
      loglik += std::log(total);
      sums[0] += signal / total;
      sums[1] += signal / total * x;
      sums[2] += signal / total * x * x;
    }
    noise = 1 - sums[0] / static_cast<double>(y.size());
    mean = sums[1] / sums[0];
    variance = sums[2] / sums[0] - mean * mean;
  }
  for (const char* name : {"uniform", "uniform(-7.3, 12.1)"}) {
    const Summary summary = fit(response(y), model_of("y ~ 1", 2, {"normal", name})).summary();
    EXPECT_EQ(summary.df, 3);
    EXPECT_NEAR(summary.loglik, loglik, 1e-7);
    EXPECT_NEAR(summary.mixing_weights[1], noise, 1e-6);
    EXPECT_NEAR(fit(response(y), model_of("y ~ 1", 2, {name, "normal"}), {{.precision = "single"}}).summary().loglik,
                loglik, 1e-3);
  }
}

TEST(Uniform, Refusals) {
  const auto message = [](std::vector<std::string> families) {
    return refusal([&] { fit(response({0, 1, 2, 5}), model_of("y ~ 1", 2, families)); });
  };
  EXPECT_EQ(message({"uniform(0,1)", "uniform(2,5)"}), "accepted");
  EXPECT_THAT(message({"uniform(0,1)", "uniform(3,5)"}), HasSubstr("row 3: y is 2, outside the bounds"));
  EXPECT_THAT(message({"uniform"}), HasSubstr("the same uniform distribution"));
  EXPECT_THAT(message({"poisson", "uniform"}), HasSubstr("cannot be mixed"));
  EXPECT_THAT(message({"normal(0,1)"}), HasSubstr("only uniform takes bounds"));
  for (const char* name :
       {"uniform(", "uniform()", "uniform(1)", "uniform(1,1)", "uniform(0,inf)", "uniform(0,1,2)", "uniform(0,10"}) {
    EXPECT_THAT(message({"normal", name}), HasSubstr("two finite bounds")) << name;
  }
  EXPECT_THAT(refusal([] { define(model_of("y ~ 1", 2, {"normal", "uniform"}), {}); }), HasSubstr("give them"));
}

TEST(FixedComponents, SurviveTheModelFile) {
  const Data data = response(padded(noisy_normal(), 50, 99));
  const Description description = inflated(model_of("y ~ 1", 2, {"normal", "uniform"}), {99});
  const Model model = fit(data, description);
  const std::filesystem::path path = std::filesystem::path(::testing::TempDir()) / "fixed_components.json";
  model.save(path);
  const Model loaded = Model::load(path);
  EXPECT_THAT(loaded.summary_text(), HasSubstr("Component 2 (uniform from -7.3 to 12.1)"));
  EXPECT_THAT(loaded.summary_text(), HasSubstr("Component 3 (point mass at 99)"));
  const Values densities = loaded.predict(data, {"log_density"}).values;
  EXPECT_NEAR(std::accumulate(densities.begin(), densities.end(), 0.0), model.summary().loglik, 1e-9);
  EXPECT_NEAR(fit(data, description, {.start_model = path}).summary().loglik, model.summary().loglik, 1e-8);

  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  std::ofstream(path) << text.replace(text.rfind("12.1"), 4, "-8");
  EXPECT_THAT(refusal([&] { Model::load(path); }), HasSubstr("predictors[3] should be a constant"));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace cumix::testing
