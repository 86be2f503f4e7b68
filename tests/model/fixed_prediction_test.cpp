// Predictions and draws of models with point masses and uniform components, against a distribution function that is
// written out by hand.

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

/// A mixture with equal weights.
struct Case {
  const char* name;
  std::vector<std::string> families;
  std::vector<double> masses;
  std::vector<std::string> values;
  double (*sum_of_cdfs)(double t);  ///< Of the components before the masses.
  double mode;

  [[nodiscard]] Model model() const {
    Description description = model_of("y ~ 1", static_cast<int>(families.size()), families);
    description.inflate = masses;
    return define(description, values);
  }

  [[nodiscard]] double cdf(double t) const {
    const auto reached = std::ranges::count_if(masses, [&](double mass) { return mass <= t; });
    return (sum_of_cdfs(t) + static_cast<double>(reached)) / static_cast<double>(families.size() + masses.size());
  }
};

double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }
double uniform_cdf(double t, double lower, double upper) { return std::clamp((t - lower) / (upper - lower), 0.0, 1.0); }
double exponential_cdf(double t) { return t > 0 ? -std::expm1(-t) : 0; }

double poisson_cdf(double t) {
  const double mu = std::exp(1.0);
  double sum = 0;
  double term = std::exp(-mu);
  for (int y = 0; y <= t; term *= mu / ++y) {
    sum += term;
  }
  return sum;
}

/// By two-point Gauss rules on panels whose ends include every jump and kink of the cases.
template <class Function>
double integral(Function f) {
  constexpr double width = 1.0 / 64;
  double sum = 0;
  for (int panel = -40 * 64; panel < 40 * 64; ++panel) {
    sum += f((panel + 0.5 - 0.5 / std::sqrt(3)) * width) + f((panel + 0.5 + 0.5 / std::sqrt(3)) * width);
  }
  return 0.5 * width * sum;
}

std::vector<Case> cases() {
  return {
      {"NormalWithMass", {"normal"}, {0}, {"mu[1]:(Intercept) = 1"}, [](double t) { return normal_cdf(t - 1); }, 0},
      {"GammaWithZeros", {"gamma"}, {0}, {}, exponential_cdf, 0},
      {"GammaWithMassesAround", {"gamma"}, {2, -3, 0}, {}, exponential_cdf, 2},
      {"PoissonWithMasses", {"poisson"}, {0, 7, 4}, {"mu[1]:(Intercept) = 1"}, poisson_cdf, 4},
      {"NormalWithNarrowNoise",
       {"normal", "uniform(0.5,2)"},
       {},
       {},
       [](double t) { return normal_cdf(t) + uniform_cdf(t, 0.5, 2); },
       0.5},
      {"NormalWithNoiseBelow",
       {"uniform(-3,-1)", "normal"},
       {},
       {},
       [](double t) { return normal_cdf(t) + uniform_cdf(t, -3, -1); },
       -1},
      {"GammaWithNoiseAndMass",
       {"gamma", "uniform(0,8)"},
       {2},
       {},
       [](double t) { return exponential_cdf(t) + uniform_cdf(t, 0, 8); },
       2},
      {"UniformsWithAGap",
       {"uniform(0,1)", "uniform(2,7)"},
       {},
       {},
       [](double t) { return uniform_cdf(t, 0, 1) + uniform_cdf(t, 2, 7); },
       0},
  };
}

class FixedPrediction : public ::testing::TestWithParam<Case> {
 protected:
  const Case& own_ = GetParam();
  const Model model_ = own_.model();

  [[nodiscard]] double predicted(const std::string& what, double y = 0) const {
    return model_.predict(Data().add_numbers("y", {y}), {what}).values[0];
  }
};

TEST_P(FixedPrediction, MomentsAndMode) {
  const auto signed_tail = [&](double t) { return (t > 0 ? 1 : 0) - own_.cdf(t); };
  const double mean = integral(signed_tail);
  EXPECT_NEAR(predicted("mean"), mean, 1e-9);
  EXPECT_NEAR(predicted("sd"), std::sqrt(integral([&](double t) { return 2 * t * signed_tail(t); }) - mean * mean),
              1e-9);
  EXPECT_EQ(predicted("mode"), own_.mode);
}

TEST_P(FixedPrediction, QuantilesAreTheLeastValuesThatReachTheProbability) {
  for (int step = 1; step < 40; ++step) {
    const double p = step / 40.0;
    const double quantile = predicted("quantile:" + std::to_string(p));
    EXPECT_GE(own_.cdf(quantile), p - 1e-11) << p;
    EXPECT_LT(own_.cdf(quantile - 1e-9), p) << p;
  }
}

TEST_P(FixedPrediction, CdfAndCrps) {
  std::vector<double> responses = own_.masses;
  responses.insert(responses.end(), {1, 2, 5, 12});
  for (const double y : responses) {
    EXPECT_NEAR(predicted("cdf", y), own_.cdf(y), 1e-13) << y;
    const double crps = integral([&](double t) { return std::pow(own_.cdf(t) - (t >= y ? 1 : 0), 2); });
    EXPECT_NEAR(predicted("crps", y), crps, 1e-8 * crps) << y;
  }
}

// Kolmogorov's distance exceeds 1.95 / sqrt(n) once in a thousand samples.
TEST_P(FixedPrediction, DrawsFollowTheCdfAndHaveNormalResiduals) {
  constexpr int rows = 20'000;
  const Frame drawn = model_.simulate(nullptr, rows);
  const std::vector<double> residuals = model_.predict(drawn.data(), {"residual"}).values;
  const auto share = [](const std::vector<double>& values, double t) {
    return static_cast<double>(std::ranges::count_if(values, [&](double value) { return value <= t; })) / rows;
  };
  for (int step = -16; step <= 32; ++step) {
    const double t = step / 4.0;
    EXPECT_NEAR(share(drawn["y"].values, t), own_.cdf(t), 1.95 / std::sqrt(rows)) << t;
    EXPECT_NEAR(share(residuals, t), normal_cdf(t), 1.95 / std::sqrt(rows)) << t;
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, FixedPrediction, ::testing::ValuesIn(cases()),
                         [](const auto& info) { return info.param.name; });

TEST(FixedPosterior, IsSharedForCountsAndWholeForDensities) {
  const Data data = Data().add_numbers("y", {0, 2});
  const Predictions counts = define({.responses = {{"y ~ 1", {"poisson"}}}, .k = 1, .inflate = {0}}, {})
                                 .predict(data, {"posterior", "log_density"});
  EXPECT_NEAR(counts["posterior[2]"][0], 1 / (1 + std::exp(-1)), 1e-15);
  EXPECT_EQ(counts["posterior[2]"][1], 0);
  EXPECT_NEAR(counts["log_density"][0], std::log(0.5 + 0.5 * std::exp(-1)), 1e-15);
  const Predictions amounts = define({.responses = {{"y ~ 1", {"gamma"}}}, .k = 1, .inflate = {0}}, {})
                                  .predict(data, {"posterior", "log_density"});
  EXPECT_EQ(amounts["posterior[2]"][0], 1);
  EXPECT_NEAR(amounts["log_density"][0], std::log(0.5), 1e-15);
  EXPECT_NEAR(amounts["log_density"][1], std::log(0.5) - 2, 1e-14);
}

TEST(FixedPosterior, IsRefusedWhereNoComponentExplainsTheRow) {
  const Model model = define(model_of("y ~ 1", 1, {"uniform(0,1)"}), {});
  EXPECT_THAT(refusal([&] { return model.predict(Data().add_numbers("y", {1, 2}), {"posterior"}); }),
              HasSubstr("row 2: y is 2, outside the bounds"));
}

TEST(FixedMargin, NeedsOnlyItsOwnResponse) {
  const Model model = define({.responses = {{"a ~ 1", {"gamma"}}, {"b ~ 1"}}, .k = 1, .inflate = {0}}, {});
  const Predictions found = model.predict(Data().add_numbers("a", {0, 1}), {"a.cdf"});
  EXPECT_EQ(found["a.cdf"][0], 0.5);
  EXPECT_NEAR(found["a.cdf"][1], 0.5 + 0.5 * exponential_cdf(1), 1e-14);
}

}  // namespace
}  // namespace cumix::testing
