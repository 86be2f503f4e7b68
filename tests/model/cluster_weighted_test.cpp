// Cluster-weighted models, through the public API.

#include <gmock/gmock.h>

#include <numeric>

#include "examples/crossing_lines.hpp"
#include "tests/api/columns.hpp"

namespace cumix::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Description weighted_by(const std::string& covariates, const std::string& formula = "y ~ x") {
  return {.responses = {{formula}}, .covariate_density = covariates};
}

double sum_of_known(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double sum, double value) { return std::isnan(value) ? sum : sum + value; });
}

double normal_density(double x, double mean, double sd) {
  return std::exp(-0.5 * std::pow((x - mean) / sd, 2)) / (sd * std::sqrt(2 * std::numbers::pi));
}

TEST(ClusterWeighted, ALinearOneIsAGaussianMixtureOfAllColumns) {
  const Data data = TwoLines(600).data();
  const Summary joint = fit(data, model_of("cbind(y, x, w) ~ 1", 2, {"mvnormal"})).summary();
  const Summary weighted = fit(data, weighted_by("x + w", "y ~ .")).summary();
  EXPECT_NEAR(weighted.loglik, joint.loglik, 1e-5);
  EXPECT_EQ(weighted.df, joint.df);
}

TEST(ClusterWeighted, PredictionsWeighTheComponentsByTheirDensityOfX) {
  const Model model = define(weighted_by("x"), {"mu[1]:x = 2", "mu[2]:(Intercept) = 3", "x.mu[2]:(Intercept) = 1",
                                                "x.sigma[2]:(Intercept) = -1", "logit[2]:(Intercept) = 0.5"});
  const double second = std::exp(0.5) * normal_density(0.7, 1, std::exp(-1));
  const double share = second / (second + normal_density(0.7, 0, 1));
  const Predictions found = model.predict(Data().add_numbers("x", {0.7}), {"gate", "mean", "parameters"});
  EXPECT_THAT(found.names, ElementsAre("gate[1]", "gate[2]", "mean", "mu[1]", "sigma[1]", "mu[2]", "sigma[2]"));
  EXPECT_NEAR(found["gate[2]"][0], share, 1e-12);
  EXPECT_NEAR(found["mean"][0], std::lerp(1.4, 3, share), 1e-12);
  const Predictions at_y =
      model.predict(Data().add_numbers("x", {0.7}).add_numbers("y", {2}), {"log_density", "posterior"});
  const double density = std::lerp(normal_density(2, 1.4, 1), normal_density(2, 3, 1), share);
  EXPECT_NEAR(at_y["log_density"][0], std::log(density), 1e-12);
  EXPECT_NEAR(at_y["posterior[2]"][0], share * normal_density(2, 3, 1) / density, 1e-12);
}

TEST(ClusterWeighted, ItClassifiesAConfinedClusterThatRegressionsMiss) {
  const Data data = examples::CrossingLines(2000, 1).data();
  const examples::CrossingLines fresh(4000, 2);
  EXPECT_GT(fresh.accuracy(fit(data, weighted_by("x"))), 0.88);
  EXPECT_LT(fresh.accuracy(fit(data, model_of("y ~ x", 2))), 0.7);
}

TEST(ClusterWeighted, EachKindOfCovariateSumsPredictsAndSimulates) {
  const Assorted rows(400);
  std::vector<Description> models{weighted_by("x + kind + w"),
                                  weighted_by("factor(of_id) + poisson(count) + x", "y ~ s(x, k = 5) + of_id"),
                                  weighted_by("mvt(x, w)"), weighted_by("x + w"), weighted_by("x", "cbind(y, w) ~ x")};
  models[3].responses[0].covariance = "spherical";
  models[4].responses[0] = {"cbind(y, w) ~ x", {"mvnormal"}, {}, {}, "tied"};
  for (const Description& description : models) {
    SCOPED_TRACE(description.covariate_density);
    const Model model = Model::deserialise(fit(rows.data(), description, {.starts = 4}).serialise());
    EXPECT_NEAR(sum_of_known(model.predict(rows.data(), {"log_density"}).values),
                model.summary().conditional_loglik.value_or(0), 1e-7);
    EXPECT_THAT(model.summary_text(), HasSubstr("joint log-likelihood"));
    const Frame drawn = model.simulate(nullptr, 500);
    const std::vector<double> gates = model.predict(drawn.data(), {"gate"}).values;
    EXPECT_NEAR(std::reduce(gates.begin(), gates.begin() + 500) / 500, model.summary().mixing_weights[0], 0.07);
  }
}

TEST(ClusterWeighted, ASimulationOfXAndYTogetherIsFittedBack) {
  const Model truth = fit(examples::CrossingLines(2000, 1).data(), weighted_by("x"));
  const Model again = fit(truth.simulate(nullptr, 20'000).data(), weighted_by("x"));
  for (std::size_t i = 0; i < truth.summary().coefficients.size(); ++i) {
    const Coefficient& found = again.summary().coefficients[i];
    EXPECT_NEAR(found.estimate, truth.summary().coefficients[i].estimate, 4 * found.std_error.value_or(0))
        << found.label;
  }
}

TEST(ClusterWeighted, MistakesAreNamed) {
  const Data data = TwoLines(50).data();
  for (const auto& [covariates, cause] : {std::pair{"log(x)", "a sum of columns"},
                                          {"x * w", "a sum of columns"},
                                          {"x + x", "twice"},
                                          {"poison(x)", "did you mean 'poisson'"},
                                          {"poisson(x)", "whole numbers"}}) {
    EXPECT_THAT(refusal([&] { fit(data, weighted_by(covariates)); }), HasSubstr(cause));
  }
  EXPECT_THAT(refusal([&] { static_cast<void>(define(weighted_by("w"), {}).simulate(nullptr, 5)); }),
              HasSubstr("no density of x"));
  Description gated = weighted_by("x");
  gated.gate = "~ I(x * w)";
  EXPECT_THAT(refusal([&] { fit(data, gated); }), HasSubstr("add up to 1"));
  EXPECT_THAT(refusal([&] { fit(data, weighted_by("w + x", "exp(x) ~ w")); }), HasSubstr("twice"));
  Description unused = weighted_by("logistic(x)");
  unused.responses[0].covariance = "tied";
  EXPECT_THAT(refusal([&] { fit(data, unused); }), HasSubstr("has none"));
  EXPECT_THAT(refusal([&] { fit(data, weighted_by("x"), {.test_k = 5}); }), HasSubstr("fixed covariates"));
  EXPECT_THAT(refusal([&] { static_cast<void>(define(weighted_by("x"), {}).predict(data, {"x.mean"})); }),
              HasSubstr("given that covariate"));
}

}  // namespace
}  // namespace cumix::testing
