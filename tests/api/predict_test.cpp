#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "host/model/device.hpp"
#include "host/model/structure.hpp"
#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> everything() {
  return {
      "mean",         "sd",   "log_density",  "gate",         "posterior", "cluster",  "parameters", "component_mean",
      "component_sd", "mode", "quantile:.25", "interval:0.9", "cdf",       "residual", "crps"};
}

Model wage_model() {
  Description description =
      model_of("log(wage) ~ poly(experience, 2) + gender", 2, {"normal", "laplace"}, {"sigma ~ scale(education)"});
  description.gate = "~ union + poly(age, 2)";
  return fit(data_set("cps1985"), description, {.starts = 4});
}

TEST(Predict, FollowsFromTheCoefficients) {
  Description description = model_of("y ~ x", 2);
  description.gate = "~ w";
  const Model model = fit(TwoLines(300).data(), description);
  const Predictions found =
      model.predict(Data().add_numbers("w", {0.3}).add_numbers("y", {0.5}).add_numbers("x", {-0.7}), everything());
  EXPECT_THAT(found.names, ElementsAre("mean", "sd", "log_density", "gate[1]", "gate[2]", "posterior[1]",
                                       "posterior[2]", "cluster", "mu[1]", "sigma[1]", "mu[2]", "sigma[2]",
                                       "component_mean[1]", "component_mean[2]", "component_sd[1]", "component_sd[2]",
                                       "mode", "quantile:.25", "lower:0.9", "upper:0.9", "cdf", "residual", "crps"));
  const auto b = [&](int k, const char* parameter, const char* term) {
    return coefficient(model, k, parameter, term).estimate;
  };
  const double second = 1 / (1 + std::exp(-b(2, "logit", "(Intercept)") - 0.3 * b(2, "logit", "w")));
  double mean = 0;
  double square = 0;
  double cdf = 0;
  double quartile = 0;
  double lower = 0;
  double upper = 0;
  double joint[2];
  for (int k = 1; k <= 2; ++k) {
    const double pi = k == 1 ? 1 - second : second;
    const double mu = b(k, "mu", "(Intercept)") - 0.7 * b(k, "mu", "x");
    const double sigma = std::exp(b(k, "sigma", "(Intercept)"));
    EXPECT_NEAR(found["sigma[" + std::to_string(k) + "]"][0], sigma, 1e-12);
    EXPECT_NEAR(found["component_mean[" + std::to_string(k) + "]"][0], mu, 1e-12);
    EXPECT_NEAR(found["component_sd[" + std::to_string(k) + "]"][0], sigma, 1e-12);
    const auto below = [&](double t) { return pi * 0.5 * std::erfc((mu - t) / sigma / std::numbers::sqrt2); };
    cdf += below(0.5);
    quartile += below(found["quantile:.25"][0]);
    lower += below(found["lower:0.9"][0]);
    upper += below(found["upper:0.9"][0]);
    mean += pi * mu;
    square += pi * (mu * mu + sigma * sigma);
    joint[k - 1] = pi * std::exp(-0.5 * std::pow((0.5 - mu) / sigma, 2)) / sigma / std::sqrt(2 * std::numbers::pi);
  }
  EXPECT_NEAR(found["gate[2]"][0], second, 1e-12);
  EXPECT_NEAR(found["mean"][0], mean, 1e-12);
  EXPECT_NEAR(found["cdf"][0], cdf, 1e-12);
  EXPECT_NEAR(0.5 * std::erfc(-found["residual"][0] / std::numbers::sqrt2), cdf, 1e-12);
  EXPECT_NEAR(quartile, 0.25, 1e-12);
  EXPECT_NEAR(lower, 0.05, 1e-12);
  EXPECT_NEAR(upper, 0.95, 1e-12);
  EXPECT_NEAR(found["sd"][0], std::sqrt(square - mean * mean), 1e-12);
  EXPECT_NEAR(found["log_density"][0], std::log(joint[0] + joint[1]), 1e-12);
  EXPECT_NEAR(found["posterior[1]"][0], joint[0] / (joint[0] + joint[1]), 1e-12);
  EXPECT_EQ(found["cluster"][0], joint[0] > joint[1] ? 1 : 2);
}

TEST(Predict, TrainingRowsGiveTheFitAndARowIsTheSameAlone) {
  const Model model = wage_model();
  const Predictions all = model.predict(data_set("cps1985"), everything());
  const auto total = [&](const char* name) { return std::accumulate(all[name].begin(), all[name].end(), 0.0); };
  EXPECT_NEAR(total("log_density"), model.summary().loglik, 1e-8);
  EXPECT_NEAR(total("gate[2]") / 534, model.summary().mixing_weights[1], 1e-10);
  EXPECT_EQ(total("cluster") - 534, model.summary().cluster_sizes[1]);

  Data first;
  first.add_numbers("wage", {5.1})
      .add_numbers("education", {8})
      .add_numbers("experience", {21})
      .add_numbers("age", {35});
  const Predictions alone = model.predict(first.add_text("gender", {"female"}).add_text("union", {"no"}), everything());
  for (const std::string& name : all.names) {
    EXPECT_EQ(alone[name][0], all[name][0]) << name;
  }
}

TEST(Predict, NeedsOnlyWhatTheOutputReadsAndKeepsRowsAligned) {
  const Model model = fit(TwoLines(100).data(), model_of("y ~ x", 2));
  const Data data = Data().add_numbers("x", {1, NAN, 2, 1});
  const Predictions found = model.predict(data, {"mean", "sd"});
  EXPECT_EQ(found["sd"][3], found["sd"][0]);
  std::ostringstream text;
  found.write_csv(text);
  EXPECT_THAT(text.str(), ::testing::MatchesRegex("mean,sd\n[-0-9.,]+\n,\n[-0-9.,]+\n[-0-9.,]+\n"));
  EXPECT_NEAR(model.predict(data, {"gate"})["gate[1]"][1], model.summary().mixing_weights[0], 1e-12);
  EXPECT_THAT(refusal([&] { static_cast<void>(model.predict(data, {"cluster"})); }), HasSubstr("'y'"));
}

TEST(Predict, BinomialMeansCountTrials) {
  const Model model = fit(data_set("tribolium"), model_of("cbind(Remaining, Eaten) ~ Species", 1, {"binomial"}));
  Data data = Data().add_text("Species", {"Madens"});
  const double p = model.predict(data, {"parameters"})["p[1]"][0];
  EXPECT_NEAR(model.predict(data)["mean"][0], p, 1e-15);
  EXPECT_NEAR(model.predict(data.add_numbers("Remaining", {3}).add_numbers("Eaten", {7}))["mean"][0], 10 * p, 1e-14);
}

TEST(ModelFile, HoldsTheWholeModel) {
  const Model model = wage_model();
  const std::filesystem::path path =
      std::filesystem::path(::testing::TempDir()) / ("cumix-" + std::to_string(getpid()) + ".json");
  model.save(path);
  const Model loaded = Model::load(path);
  std::filesystem::remove(path);
  EXPECT_EQ(loaded.summary_json(), model.summary_json());
  EXPECT_EQ(loaded.summary_text(), model.summary_text());
  EXPECT_EQ(loaded.predict(data_set("cps1985"), everything()).values,
            model.predict(data_set("cps1985"), everything()).values);
}

TEST(Devices, OnlyLargeWorkGoesToAGpu) {
  Layout layout{.coefficients = 200};
  EXPECT_FALSE(gpu_is_faster({.rows = 100'000}, layout, 100, 4));
  EXPECT_TRUE(gpu_is_faster({.rows = 100'000'000}, layout, 100, 16));
  EXPECT_FALSE(gpu_is_faster({.rows = 100'000'000}, layout, 1, 16));
}

}  // namespace
}  // namespace cumix::testing
