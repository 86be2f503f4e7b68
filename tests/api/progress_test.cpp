// Living in another program: stopping, threads, forks and the floating-point environment.

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <future>
#include <set>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

const Description experts{.responses = {{"y ~ x"}}, .gate = "~ w"};

/// Stops when each stage in turn is first announced. The result must be a model with the likelihood that it reports.
void expect_a_fit_wherever_it_stops(const Data& data, const Description& description, Options options) {
  std::set<std::string> stages;
  options.progress = [&](const Progress& progress) {
    stages.insert(progress.stage);
    return true;
  };
  std::ignore = fit(data, description, options);
  ASSERT_GE(stages.size(), 5U);
  for (const std::string& stage : stages) {
    SCOPED_TRACE(stage);
    options.progress = [&](const Progress& progress) { return progress.stage != stage; };
    const Model model = Model::deserialise(fit(data, description, options).serialise());
    const Predictions densities = model.predict(data, {"log_density"});
    EXPECT_NEAR(model.summary().loglik, std::ranges::fold_left(densities.values, 0.0, std::plus()), 1e-6);
    EXPECT_THAT(model.summary().warnings, ::testing::Contains(HasSubstr("the progress callback stopped")));
    EXPECT_EQ(model.summary().bootstrap_replicates > 0, stage == "testing one more component");
    EXPECT_FALSE(model.summary().component_test);
    EXPECT_THAT(model.summary_text(), HasSubstr("log-likelihood"));
  }
}

TEST(Stopping, KeepsTheBestFitSoFar) {
  const Data data = TwoLines(300).data();
  Options resampled;
  resampled.bootstrap = 10;
  resampled.test_k = 3;
  expect_a_fit_wherever_it_stops(data, experts, resampled);
  expect_a_fit_wherever_it_stops(TwoLines(30'000).data(), experts, {});
  expect_a_fit_wherever_it_stops(data, {.responses = {{"y ~ x"}}, .k = 1, .k_max = 3}, {.criterion = "cv"});
  expect_a_fit_wherever_it_stops(data, model_of("y ~ s(x) + lasso(w)", 2, {"normal"}, {"sigma ~ w"}), {});
  expect_a_fit_wherever_it_stops(data, experts, {.solver = "adam", .epochs = 3});
}

TEST(Stopping, AfterTheRaceLosesLittleAndSaysSo) {
  const Data data = TwoLines(30'000).data();
  Options options;
  options.progress = [](const Progress& progress) { return !progress.stage.starts_with("split"); };
  const Summary stopped = fit(data, experts, options).summary();
  EXPECT_FALSE(stopped.converged);
  EXPECT_FALSE(stopped.coefficients[0].std_error);
  EXPECT_NEAR(stopped.loglik, fit(data, experts).summary().loglik, 100);
}

TEST(Stopping, AnExceptionOrAPredictionEndsTheCall) {
  const Data data = TwoLines(300).data();
  Options options;
  options.progress = [](const Progress& progress) {
    return progress.fraction < 0.5 ? true : throw std::range_error("");
  };
  EXPECT_THROW(fit(data, experts, options), std::range_error);
  options.progress = [](const Progress& /*progress*/) { return false; };
  EXPECT_THROW(std::ignore = fit(data, experts).predict(data, {"mode"}, options), Cancelled);
}

TEST(Embedding, FitsInSeparateThreadsAreThoseMadeAlone) {
  const Data data = TwoLines(30'000).data();
  const auto fitted = [&](std::uint64_t seed) { return fit(data, experts, {{"cpu", 3}, "auto", 0, seed}).serialise(); };
  std::vector<std::future<std::string>> together;
  for (const std::uint64_t seed : {0, 1, 2, 3}) {
    together.push_back(std::async(std::launch::async, fitted, seed));
  }
  for (std::uint64_t seed = 0; seed < together.size(); ++seed) {
    EXPECT_EQ(together[seed].get(), fitted(seed));
  }
}

TEST(Embedding, AForkedChildCanFit) {
  const Data data = TwoLines(30'000).data();
  const Options options{{"cpu", 2}};
  const std::string expected = fit(data, experts, options).serialise();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(fit(data, experts, options).serialise() == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Embedding, TheCallersRoundingAndTrapsAreTheirOwn) {
  const Data data = TwoLines(300).data();
  const std::string expected = fit(data, experts).serialise();
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  const std::string found = fit(data, experts).serialise();
  const int rounding = std::fegetround();
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  std::fesetenv(FE_DFL_ENV);
  EXPECT_EQ(found, expected);
  EXPECT_EQ(rounding, FE_UPWARD);
  EXPECT_EQ(raised, 0);
}

}  // namespace
}  // namespace cumix::testing
