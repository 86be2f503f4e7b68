// The whole mixture's distribution, and draws from it, through the public API.

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

TEST(Distribution, OfTwoNormalsHasItsClosedForms) {
  const Model model = define(model_of("y ~ 1", 2), {"mu[2]:(Intercept) = 8", "sigma[2]:(Intercept) = -1"});
  const Predictions found =
      model.predict(Data().add_numbers("y", {1}),
                    {"cdf", "residual", "mode", "quantile:0.25", "interval:0.5", "component_mean", "component_sd"});
  EXPECT_THAT(found.names, ElementsAre("cdf", "residual", "mode", "quantile:0.25", "lower:0.5", "upper:0.5",
                                       "component_mean[1]", "component_mean[2]", "component_sd[1]", "component_sd[2]"));
  const auto normal_cdf = [](double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); };
  EXPECT_NEAR(found["cdf"][0], 0.5 * normal_cdf(1), 1e-14);
  EXPECT_NEAR(normal_cdf(found["residual"][0]), found["cdf"][0], 1e-14);
  EXPECT_NEAR(found["mode"][0], 8, 1e-7);
  EXPECT_NEAR(found["quantile:0.25"][0], 0, 1e-10);
  EXPECT_NEAR(found["upper:0.5"][0], 8, 1e-10);
  EXPECT_NEAR(found["component_sd[2]"][0], std::exp(-1), 1e-14);
  EXPECT_THAT(refusal([&] { static_cast<void>(model.predict(Data(), {"quantile:5"})); }), HasSubstr("below 1"));
}

TEST(Distribution, DrawsOfEveryFamilyHaveStandardNormalResidualsAndTheirMean) {
  constexpr int rows = 20'000;
  const Data covariates =
      Data().add_numbers("x", Simulator().normals(rows)).add_numbers("n", std::vector<double>(rows, 9));
  for (const std::string family : {"normal", "laplace", "gamma", "poisson", "negbinomial", "bernoulli", "binomial"}) {
    SCOPED_TRACE(family);
    const std::string first = family[0] == 'b' ? "p" : "mu";
    const Description description{.responses = {{family == "binomial" ? "cbind(y, n - y) ~ x" : "y ~ x", {family}}},
                                  .gate = "~ x"};
    const Model model =
        define(description, {first + "[1]:x = 0.5", first + "[2]:(Intercept) = 2", "logit[2]:x = 1"}, &covariates);
    const Frame drawn = model.simulate(&covariates);
    const Predictions found = model.predict(drawn.data(), {"residual", "mean", "sd", "gate"});
    std::vector<double> squares(rows);
    std::ranges::transform(found["residual"], squares.begin(), [](double z) { return z * z; });
    const double error = 4 / std::sqrt(rows);
    EXPECT_NEAR(mean_of(found["residual"]), 0, error);
    EXPECT_NEAR(mean_of(squares), 1, 1.5 * error);
    EXPECT_NEAR(mean_of(drawn["y"].values), mean_of(found["mean"]), 1.5 * error * mean_of(found["sd"]));
    EXPECT_NEAR(mean_of(drawn["component"].values) - 1, mean_of(found["gate[2]"]), 0.5 * error);
  }
}

TEST(Distribution, ARowIsTheSameAloneAsInABatch) {
  const Description description{.responses = {{"Days ~ Eth + Age", {"negbinomial"}}}, .gate = "~ Sex"};
  const Model model = fit(data_set("quine"), description, {.starts = 4});
  const std::vector<std::string> what{"mode", "quantile:0.9", "cdf", "crps"};
  const Predictions all = model.predict(data_set("quine"), what);
  const Predictions alone = model.predict(
      Data().add_text("Sex", {"M"}).add_text("Age", {"F0"}).add_text("Eth", {"A"}).add_numbers("Days", {2}), what);
  for (const std::string& name : what) {
    EXPECT_EQ(alone[name][0], all[name][0]) << name;
  }
}

}  // namespace
}  // namespace cumix::testing
