#include <gmock/gmock.h>

#include <numeric>

#include "tests/api/columns.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

TEST(PublicObjective, IsTheTextbookLikelihoodOnTheUsersScale) {
  const TwoLines lines(200);
  const Objective objective(lines.data(), {.responses = {{"y ~ x"}}, .gate = "~ w"});
  EXPECT_THAT(objective.names(),
              ::testing::ElementsAre("mu[1]:(Intercept)", "mu[1]:x", "sigma[1]:(Intercept)", "mu[2]:(Intercept)",
                                     "mu[2]:x", "sigma[2]:(Intercept)", "logit[2]:(Intercept)", "logit[2]:w"));
  const std::vector<double> theta{1, 2, -0.5, -2, -1, 0.1, 0.3, -0.7};
  std::vector<double> densities(200);
  std::vector<float> posteriors(400);
  objective.log_densities(theta, OutputArray::vector(densities));
  objective.posteriors(theta, OutputArray::row_major(posteriors.data(), 200, 2));
  for (int i = 0; i < 200; ++i) {
    const auto normal = [&](int at) {
      const double z = (lines.y[i] - theta[at] - theta[at + 1] * lines.x[i]) / std::exp(theta[at + 2]);
      return std::exp(-z * z / 2 - theta[at + 2]) / std::sqrt(2 * std::numbers::pi);
    };
    const double second = 1 / (1 + std::exp(-theta[6] - theta[7] * lines.w[i]));
    const double density = (1 - second) * normal(0) + second * normal(3);
    ASSERT_NEAR(densities[i], std::log(density), 1e-11);
    ASSERT_NEAR(posteriors[2 * i + 1], second * normal(3) / density, 1e-6);
  }
  EXPECT_NEAR(objective.value(theta), std::accumulate(densities.begin(), densities.end(), 0.0), 1e-9);
}

TEST(PublicObjective, GradientsAreFiniteDifferences) {
  const Assorted assorted(700);
  for (const Description& description : Assorted::models()) {
    SCOPED_TRACE(description.responses[0].formula);
    const Objective objective(assorted.data(), description);
    std::vector<double> theta = Assorted::theta_for(objective);
    std::vector<double> gradient(theta.size());
    ASSERT_TRUE(std::isfinite(objective.value_and_gradient(theta, gradient)));
    for (std::size_t i = 0; i < theta.size(); ++i) {
      const double at = std::exchange(theta[i], theta[i] + 1e-5);
      const double above = objective.value(theta);
      theta[i] = at - 1e-5;
      const double slope = (above - objective.value(theta)) / 2e-5;
      theta[i] = at;
      ASSERT_NEAR(gradient[i], slope, 1e-5 * (1 + std::fabs(slope))) << objective.names()[i];
    }
  }
}

TEST(PublicObjective, RowsAreThoseThatItsModelPredicts) {
  const Assorted assorted(700);
  for (Description description : Assorted::models()) {
    SCOPED_TRACE(description.responses[0].formula);
    description.known.clear();
    const Objective objective(assorted.data(), description);
    const std::vector<double> theta = Assorted::theta_for(objective);
    const std::int64_t rows = objective.rows();
    std::vector<double> found(rows * (1 + objective.components()));
    objective.log_densities(theta, OutputArray::vector(found.data(), rows));
    objective.posteriors(theta, OutputArray::column_major(&found[rows], rows, objective.components()));
    const Model model = Model::deserialise(objective.model(theta).serialise());
    const Predictions expected = model.predict(assorted.data(), {"log_density", "posterior"});
    const std::vector<std::int64_t> places = objective.row_numbers();
    for (std::size_t i = 0; i < found.size(); ++i) {
      ASSERT_NEAR(found[i], expected.column(i / rows)[places[i % rows]], 1e-9) << i;
    }
  }
}

TEST(PublicObjective, IsFlatAtAFit) {
  const Description description{.responses = {{"Patents ~ lgRD", {"poisson"}}}, .k = 3, .gate = "~ RDS"};
  const Summary summary = fit(data_set("patent"), description).summary();
  std::vector<double> theta(summary.coefficients.size());
  std::ranges::transform(summary.coefficients, theta.begin(), &Coefficient::estimate);
  std::vector<double> gradient(theta.size());
  EXPECT_NEAR(Objective(data_set("patent"), description).value_and_gradient(theta, gradient), summary.loglik, 1e-9);
  EXPECT_THAT(gradient, ::testing::Each(::testing::DoubleNear(0, 1e-4)));
}

TEST(PublicObjective, RefusesWhatItCannotMean) {
  const Data data = TwoLines(20).data();
  const Objective objective(data, model_of("y ~ 1", 1));
  std::vector<double> two{0, -800};
  std::vector<double> gradient(2);
  EXPECT_EQ(objective.value_and_gradient(two, gradient), -HUGE_VAL);
  EXPECT_TRUE(std::isnan(gradient[0]));
  EXPECT_THAT(refusal([&] { std::ignore = objective.value(std::vector{1.0}); }), HasSubstr("has 2 coefficients"));
  EXPECT_THAT(refusal([&] { std::ignore = objective.value(std::vector<double>{1, NAN}); }), HasSubstr("sigma[1]"));
  EXPECT_THAT(refusal([&] { objective.log_densities(two, OutputArray::vector(gradient)); }),
              HasSubstr("must be 20 x 1"));
  EXPECT_THAT(refusal([&] { Objective(data, {.responses = {{"y ~ 1"}}, .k_max = 4}); }), HasSubstr("range"));
}

}  // namespace
}  // namespace cumix::testing
