// What users see of each family: a fit of its own draws, its support, and the moments that it lacks.

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "host/model/structure.hpp"
#include "kernels/family_table.hpp"
#include "tests/api/support.hpp"
#include "tests/families/cases.hpp"

namespace cumix::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsNan;

Data covariates(int rows) {
  Simulator draws(5);
  return Data().add_numbers("x", draws.normals(rows)).add_numbers("n", std::vector<double>(rows, 40));
}

std::string response_of(const std::string& family) {
  return find_family(family).traits.support == Support::successes ? "cbind(y, n - y)" : "y";
}

double log_likelihood(const Model& model, const Data& data) {
  const Predictions found = model.predict(data, {"log_density"});
  return std::accumulate(found.values.begin(), found.values.end(), 0.0);
}

class Refit : public ::testing::TestWithParam<std::tuple<std::string, int>> {};

std::vector<std::string> refitted_families() {
  std::vector<std::string> names;
  // A mixture of single trials is not identified.
  for (const Family& family : builtin_families()) {
    names.insert(names.end(), family.traits.support == Support::binary ? 0 : 1, family.traits.name);
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(Families, Refit,
                         ::testing::Combine(::testing::ValuesIn(refitted_families()), ::testing::Values(1, 2)),
                         [](const auto& info) {
                           return std::get<0>(info.param) + "_" + std::to_string(std::get<1>(info.param));
                         });

TEST_P(Refit, RecoversCovariatesInEveryParameter) {
  const auto& [name, k] = GetParam();
  const FamilyTraits& traits = std::ranges::find(builtin_families(), name, [](const Family& family) {
                                 return std::string(family.traits.name);
                               })->traits;
  Description description = model_of(response_of(name) + " ~ x", k, {name});
  std::vector<std::string> values;
  for (int j = 0; j < traits.parameter_count; ++j) {
    const std::string parameter = traits.parameters[j].name;
    if (j > 0) {
      description.responses[0].params.push_back(parameter + " ~ x");
    }
    const auto [first, second] = test_values(name).intercepts.at(j);
    values.insert(values.end(), {parameter + "[1]:(Intercept) = " + std::to_string(first), parameter + "[1]:x = 0.3"});
    if (k == 2) {
      values.insert(values.end(),
                    {parameter + "[2]:(Intercept) = " + std::to_string(second), parameter + "[2]:x = -0.2"});
    }
  }
  if (k == 2) {
    description.gate = "~ x";
    values.insert(values.end(), {"logit[2]:(Intercept) = -0.6", "logit[2]:x = 0.5"});
  }
  const Data x = covariates(3000);
  const Model truth = define(description, values, &x);
  const Data data = truth.simulate(&x).data();
  const Model model = fit(data, description);
  EXPECT_TRUE(model.summary().converged);
  EXPECT_THAT(model.summary().warnings, IsEmpty());
  EXPECT_GT(model.summary().loglik, log_likelihood(truth, data));
  for (const Coefficient& expected : truth.summary().coefficients) {
    const Coefficient& found = coefficient(model, expected.component, expected.parameter, expected.term);
    EXPECT_NEAR(found.estimate, expected.estimate, 4 * found.std_error.value()) << expected.parameter << expected.term;
    EXPECT_LT(found.std_error.value(), 0.25) << expected.parameter << expected.term;
  }
  const Model single = fit(data, description, {{.precision = "single"}});
  EXPECT_TRUE(single.summary().converged);
  EXPECT_NEAR(single.summary().loglik, model.summary().loglik, 0.01);
}

TEST(Families, ReachTheirLimitsWhenTheDataHaveLighterTails) {
  constexpr int rows = 400;
  Simulator draws;
  const Data data = covariates(rows)
                        .add_numbers("u", Simulator::column(rows, [&](int) { return draws.uniform(); }))
                        .add_numbers("y", Simulator::column(rows, [](int row) { return 15 + row % 3; }));
  for (const auto& [formula, family, limit] : {std::tuple("u ~ x", "student_t", "normal"),
                                               {"u ~ x", "pareto", "exponential"},
                                               {"cbind(y, n - y) ~ x", "beta_binomial", "binomial"}}) {
    const double expected = fit(data, model_of(formula, 1, {limit})).summary().loglik;
    for (const std::string precision : {"double", "single"}) {
      const Model model = fit(data, model_of(formula, 1, {family}), {{.precision = precision}});
      EXPECT_TRUE(model.summary().converged) << family << " " << precision;
      EXPECT_NEAR(model.summary().loglik, expected, precision == "single" ? 0.01 : 1e-5) << family << " " << precision;
    }
  }
}

TEST(Families, AnOutlierInAShortTailIsNotTakenForACollapse) {
  Simulator draws;
  std::vector<double> y = Simulator::column(4000, [&](int) { return -std::log(-std::log(draws.uniform())); });
  y[7] = -3000;
  const Model model = fit(Data().add_numbers("y", y), model_of("y ~ 1", 1, {"gumbel"}));
  // At the maximum, e^-z has a mean of 1.
  const double mu = coefficient(model, 1, "mu", "(Intercept)").estimate;
  const double sigma = std::exp(coefficient(model, 1, "sigma", "(Intercept)").estimate);
  const auto add = [&](double sum, double value) { return sum + std::exp((mu - value) / sigma); };
  EXPECT_NEAR(std::accumulate(y.begin(), y.end(), 0.0, add), 4000, 0.01);
}

TEST(Families, SayWhatTheirResponsesMustBe) {
  const auto refused = [](const std::vector<std::string>& families, double value) {
    const Data data = Data().add_numbers("y", {0.2, 0.5, 0.7, value});
    return refusal([&] { fit(data, model_of("y ~ 1", static_cast<int>(families.size()), families)); });
  };
  EXPECT_THAT(refused({"beta"}, 1), HasSubstr("y is 1, but family beta needs values above 0 and below 1"));
  EXPECT_THAT(refused({"beta"}, 0), HasSubstr("--inflate 0"));
  EXPECT_THAT(refused({"weibull"}, 0), HasSubstr("family weibull needs values above 0"));
  EXPECT_THAT(refused({"half_normal"}, -2), HasSubstr("y is -2, but family half_normal needs values from 0 up"));
  EXPECT_THAT(refused({"geometric"}, 1), HasSubstr("family geometric needs whole numbers"));
  EXPECT_THAT(refused({"exponential", "geometric"}, 1), HasSubstr("one gives a density and the other a probability"));
  EXPECT_THAT(refused({"beta_binomial", "beta"}, 1), HasSubstr("one gives a density and the other a probability"));
}

TEST(Families, OnTheClosedHalfLineTakeZeros) {
  const Data data = Data().add_numbers("y", {0, 1, 2, 0, 5, 0.5});
  const auto estimate = [&](const std::string& family) {
    return fit(data, model_of("y ~ 1", 1, {family})).summary().coefficients[0].estimate;
  };
  EXPECT_NEAR(estimate("exponential"), std::log(8.5 / 6), 1e-6);
  EXPECT_NEAR(estimate("half_normal"), std::log(30.25 / 6) / 2, 1e-6);
  // At the maximum, the shares y^2 / (y^2 + sigma^2) have a mean of a half.
  const double square = std::exp(2 * estimate("half_cauchy"));
  EXPECT_NEAR(1 / (1 + square) + 4 / (4 + square) + 25 / (25 + square) + 0.25 / (0.25 + square), 3, 1e-6);
}

TEST(Families, AComponentDoesNotCollapseOntoZeros) {
  Simulator draws;
  const std::vector<double> y = Simulator::column(
      600, [&](int row) { return row < 3 ? 0 : -std::log(draws.uniform()) * (row % 2 == 0 ? 1 : 30); });
  const Model model = fit(covariates(600).add_numbers("y", y), model_of("y ~ x", 2, {"exponential"}));
  EXPECT_TRUE(model.summary().converged);
  EXPECT_NEAR(model.summary().mixing_weights[0], 0.5, 0.1);
  try {
    fit(Data().add_numbers("y", std::vector<double>(20, 0)), model_of("y ~ 1", 1, {"half_normal"}));
    ADD_FAILURE() << "zeros alone have no maximum";
  } catch (const NoFitError& error) {
    EXPECT_THAT(error.what(), HasSubstr("--inflate 0"));
  }
}

TEST(Families, WhatDoesNotExistIsUndefinedWithAReason) {
  const Data rows = Data().add_numbers("x", {-1, -0.5, 0.5, 1}).add_numbers("y", {1, 1, 1, 1});
  const Model model = define(model_of("y ~ 1", 2, {"student_t", "normal"}, {"df[1] ~ x"}),
                             {"df[1]:x = 1", "mu[2]:(Intercept) = 3"}, &rows);
  const Predictions found = model.predict(rows, {"mean", "sd", "crps", "component_mean", "quantile:0.5"});
  const auto defined = ::testing::Gt(0);
  EXPECT_THAT(found["mean"], ElementsAre(IsNan(), IsNan(), 1.5, 1.5));
  EXPECT_THAT(found["sd"], ElementsAre(IsNan(), IsNan(), IsNan(), defined));
  EXPECT_THAT(found["crps"], ElementsAre(IsNan(), defined, defined, defined));
  EXPECT_THAT(found["component_mean[1]"], ElementsAre(IsNan(), IsNan(), 0, 0));
  EXPECT_THAT(found["component_mean[2]"], ::testing::Each(3));
  EXPECT_THAT(found["quantile:0.5"], ::testing::Each(defined));
  EXPECT_THAT(
      found.warnings,
      ElementsAre(HasSubstr("mean is undefined in 2 of 4 rows: family student_t has no mean when df is 1 or less"),
                  AllOf(HasSubstr("sd is undefined in 3 of 4"), HasSubstr("no variance when df is 2 or less")),
                  HasSubstr("no CRPS when df is 0.5 or less"), HasSubstr("component_mean[1] is undefined")));
  for (const std::string family : {"cauchy", "half_cauchy", "pareto", "inverse_gamma"}) {
    const Predictions own = define(model_of("y ~ 1", 1, {family}), {}).predict(rows, {"mean", "crps"});
    EXPECT_THAT(own["mean"], ::testing::Each(IsNan()));
    EXPECT_THAT(own["crps"], ::testing::Each(defined));
    EXPECT_THAT(own.warnings, ElementsAre(HasSubstr("family " + family + " has no mean")));
  }
}

TEST(Families, AnOverflowIsNotTakenForAHeavyTail) {
  const Data far = Data().add_numbers("x", {0, 1e308});
  const Model model = define({.responses = {{"y ~ 1", {"student_t"}}}, .gate = "~ x"},
                             {"df[1]:(Intercept) = 2", "df[2]:(Intercept) = 2", "logit[2]:x = 10"}, &far);
  EXPECT_THAT(refusal([&] { static_cast<void>(model.predict(far, {"mean"})); }), HasSubstr("overflows"));
}

}  // namespace
}  // namespace cumix::testing
