// Whole fits through the public API.

#include <numbers>

#include "cumix/cumix.hpp"
#include "tests/cuda/support.hpp"

namespace cumix::testing {
namespace {

/// Two regression lines far apart, with a gate on x.
Data two_lines(int rows) {
  const RandomKey key{11};
  std::vector<double> x(rows);
  std::vector<double> y(rows);
  for (int i = 0; i < rows; ++i) {
    const auto draw = [&](int which) { return key.uniform(4 * i + which); };
    const double noise = std::sqrt(-2 * std::log(draw(0))) * std::cos(2 * std::numbers::pi * draw(1));
    x[i] = 4 * draw(2) - 2;
    y[i] = draw(3) < 1 / (1 + std::exp(0.7 - x[i])) ? 6 + 2 * x[i] + 0.5 * noise : -x[i] + noise;
  }
  x[3] = NAN;
  return Data().add_numbers("x", x).add_numbers("y", y);
}

void expect_fit_of_cpu(const std::string& precision, double tolerance) {
  const Data data = two_lines(190);
  const Description description{.responses = {{"y ~ x"}}, .k = 2, .gate = "~ x"};
  const Resources cpu{"cpu", 1};
  const Resources gpu{"cuda", 1, precision};
  const Model expected = fit(data, description, {cpu, "auto", 4});
  const Model found = fit(data, description, {gpu, "auto", 4});

  EXPECT_EQ(found.summary().device, "cuda:" + std::to_string(test_device()));
  EXPECT_TRUE(found.summary().converged);
  EXPECT_NEAR(found.summary().loglik, expected.summary().loglik, tolerance);
  ASSERT_EQ(found.summary().coefficients.size(), expected.summary().coefficients.size());
  for (std::size_t i = 0; i < found.summary().coefficients.size(); ++i) {
    const Coefficient& own = found.summary().coefficients[i];
    const Coefficient& other = expected.summary().coefficients[i];
    // A gap in log-likelihood of t allows sqrt(2 t) standard errors.
    const double allowed = std::sqrt(2 * tolerance) * other.std_error.value();
    EXPECT_NEAR(own.estimate, other.estimate, allowed);
    EXPECT_NEAR(own.std_error.value(), other.std_error.value(), allowed);
  }

  const std::vector<std::string> what{"mean", "sd", "posterior", "parameters"};
  std::vector<double> predicted[] = {found.predict(data, what, gpu).values, found.predict(data, what, cpu).values};
  for (std::vector<double>& values : predicted) {
    std::erase_if(values, [](double value) { return std::isnan(value); });
  }
  expect_close(predicted[0], predicted[1], Precision::float64, 1);
}

using CudaFit = GpuTest;

TEST_F(CudaFit, AgreesWithTheCpuInDouble) { expect_fit_of_cpu("double", 1e-7); }
TEST_F(CudaFit, AgreesWithTheCpuInSingle) { expect_fit_of_cpu("single", 1e-3); }

TEST_F(CudaFit, PointMassesAndNoiseAgreeWithTheCpu) {
  const Resources cpu{"cpu", 1};
  const Resources gpu{"cuda", 1};
  const Description amounts{.responses = {{"y ~ 1", {"gamma", "uniform(0,40)"}}}, .inflate = {0}};
  const Description counts{.responses = {{"y ~ 1", {"poisson"}}}, .k = 1, .inflate = {0}};
  for (const Description& description : {amounts, counts}) {
    const Data data = define(description, {"mu[1]:(Intercept) = 1"}).simulate(nullptr, 90, 1, gpu).data();
    const Model expected = fit(data, description, {cpu, "auto", 2});
    const Model found = fit(data, description, {gpu, "auto", 2});
    EXPECT_NEAR(found.summary().loglik, expected.summary().loglik, 1e-7);
    EXPECT_EQ(found.summary().cluster_sizes, expected.summary().cluster_sizes);
    const std::vector<std::string> what{"posterior", "mode", "quantile:0.2", "quantile:0.8", "residual", "crps"};
    expect_close(found.predict(data, what, gpu).values, found.predict(data, what, cpu).values, Precision::float64, 1);
  }
}

TEST_F(CudaFit, PenalisedTermsAgreeWithTheCpu) {
  const RandomKey key{12};
  std::vector<double> level(240);
  std::vector<double> x(level.size());
  std::vector<double> y(level.size());
  for (int i = 0; i < std::ssize(level); ++i) {
    level[i] = i % 120;
    x[i] = key.uniform(i);
    y[i] = std::sin(5 * x[i]) + key.uniform(1000 + i % 120) + key.uniform(2000 + i);
  }
  const Data data = Data().add_numbers("g", level).add_numbers("x", x).add_numbers("y", y);
  for (const char* formula : {"y ~ s(x, k = 6)", "y ~ x + ri(g)", "y ~ lasso(poly(x, 4))"}) {
    const Description description{.responses = {{formula}}, .k = 1};
    const Summary expected = fit(data, description, {{"cpu", 1}}).summary();
    const Summary found = fit(data, description, {{"cuda", 1}}).summary();
    EXPECT_NEAR(found.loglik, expected.loglik, 1e-4) << formula;
    EXPECT_NEAR(found.df, expected.df, 1e-4) << formula;
  }
}

TEST_F(CudaFit, TrainingAgreesWithTheCpu) {
  const Data data = two_lines(190);
  for (const bool split : {true, false}) {
    const auto summary_on = [&](const char* device) {
      Options options{{device, 1}, "adam", 1};
      options.epochs = 6;
      options.learning_rate = 0.1;
      options.validation_split = split ? std::optional(0.2) : std::nullopt;
      options.validation = split ? std::nullopt : std::optional(two_lines(40));
      return fit(data, {.responses = {{"y ~ x"}}, .k = 2, .gate = "~ x"}, options).summary();
    };
    const Summary expected = summary_on("cpu");
    const Summary found = summary_on("cuda");
    EXPECT_EQ(found.device, "cuda:" + std::to_string(test_device()));
    EXPECT_NEAR(found.loglik, expected.loglik, 1e-7);
    const auto held_out_losses = [](const Summary& summary) {
      std::vector<double> losses;
      for (const Epoch& epoch : summary.search.training.value().history) {
        losses.push_back(epoch.held_out_loss.value());
      }
      return losses;
    };
    expect_close(held_out_losses(found), held_out_losses(expected), Precision::float64, 100);
  }
}

TEST_F(CudaFit, NetworksAgreeWithTheCpu) {
  const Data data = two_lines(70);
  const Description description{.responses = {{"y ~ x + body(x)", {"normal"}, {"sigma ~ body(x)"}}},
                                .gate = "~ body(x)",
                                .networks = {"body=5,3,dropout=0.2,decay=0.01"}};
  const auto model_on = [&](const char* device) {
    Options options{{device, 1, "double"}};
    options.epochs = 3;
    options.ensemble = 2;
    return fit(data, description, options);
  };
  const Model expected = model_on("cpu");
  const Model found = model_on("cuda");
  EXPECT_EQ(found.summary().device, "cuda:" + std::to_string(test_device()));
  EXPECT_NEAR(found.summary().loglik, expected.summary().loglik, 1e-7);
  EXPECT_NEAR(found.summary().coefficients[1].estimate, expected.summary().coefficients[1].estimate, 1e-7);
  const Data some = Data().add_numbers("x", {-1, 0.5});
  const std::vector<std::string> what{"mean", "gate", "quantile:0.3"};
  expect_close(found.predict(some, what, {"cuda", 1}).values, found.predict(some, what, {"cpu", 1}).values,
               Precision::float64, 1);
}

TEST_F(CudaFit, BackpropagationThroughACovarianceAgreesWithFiniteDifferences) {
  const Objective objective(
      two_lines(20),
      {.responses = {{"cbind(y, I(x * y)) ~ body(x)", {"mvnormal"}}}, .networks = {"body=2,activation=tanh"}},
      {"cuda", 1});
  EXPECT_TRUE(check_gradient(objective, objective.start()).passed());
}

TEST_F(CudaFit, AClusterWeightedModelAgreesWithTheCpu) {
  const Model model =
      define({.responses = {{"y ~ x"}}, .covariate_density = "x + z + poisson(n)"},
             {"mu[1]:x = 2", "mu[2]:(Intercept) = 9", "x.mu[2]:(Intercept) = 1", "n.mu[2]:(Intercept) = 1"});
  const Resources cpu{"cpu", 1};
  const Resources gpu{"cuda", 1};
  const Data data = model.simulate(nullptr, 90, 1, gpu).data();
  const std::vector<std::string> what{"gate", "mean", "log_density", "quantile:0.3"};
  expect_close(model.predict(data, what, gpu).values, model.predict(data, what, cpu).values, Precision::float64, 1);
  EXPECT_NEAR(fit(data, model.description(), {gpu, "auto", 1}).summary().conditional_loglik.value_or(0),
              fit(data, model.description(), {cpu, "auto", 1}).summary().conditional_loglik.value_or(1), 1e-3);
}

TEST_F(CudaFit, KernelTermsAgreeWithTheCpu) {
  const Data data = two_lines(60);
  const Description description{.responses = {{"y ~ kernel(x, neighbours = 'auto', k = 12)"}}, .k = 1};
  const Summary expected = fit(data, description, {{"cpu", 1}}).summary();
  const Summary found = fit(data, description, {{"cuda", 1, "double"}}).summary();
  EXPECT_NEAR(found.loglik, expected.loglik, 1e-4);
  EXPECT_NEAR(found.df, expected.df, 1e-6);
}

TEST_F(CudaFit, KernelTermsInTheScalesAndTheGateAgreeWithTheCpu) {
  const std::string term = "~ kernel(x, bandwidth = 1, k = 6)";
  const Description description{.responses = {{"y " + term, {"normal"}, {"sigma " + term}}}, .gate = term};
  const auto loglik_on = [&](const char* device) {
    return fit(two_lines(120), description, {{device, 1, "double"}, "auto", 1, 1, 8}).summary().loglik;
  };
  EXPECT_NEAR(loglik_on("cuda"), loglik_on("cpu"), 1e-2);
}

TEST_F(CudaFit, GroupsFoldsAndReplicatesAgreeWithTheCpu) {
  const Model truth = define({.responses = {{"y ~ 1", {"poisson"}}}, .group = "id"}, {"mu[2]:(Intercept) = 3"});
  const Data one_group = Data().add_numbers("id", {1, 1, 1});
  const auto summary_on = [&](const char* device) {
    const Resources resources{device, 1};
    Options options{resources, "auto", 2};
    options.criterion = "cv";
    options.folds = 2;
    options.bootstrap = 4;
    return fit(truth.simulate(&one_group, 90, 1, resources).data(), truth.description(), options).summary();
  };
  const Summary expected = summary_on("cpu");
  const Summary found = summary_on("cuda");
  EXPECT_NEAR(found.loglik, expected.loglik, 1e-7);
  EXPECT_NEAR(found.selection.at(0).cv_loglik.value_or(0), expected.selection.at(0).cv_loglik.value_or(1), 1e-2);
  EXPECT_EQ(found.bootstrap_replicates, 4);
  EXPECT_NEAR(found.coefficients[0].std_error.value_or(0), expected.coefficients[0].std_error.value_or(1), 1e-4);
}

}  // namespace
}  // namespace cumix::testing
