#include <gmock/gmock.h>

#include "tests/api/clusters.hpp"
#include "tests/api/extensions.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

const Extensions all{make_family<BareNormal>(), make_family<FullPoisson<0>>(), make_family<Fisher>(),
                     make_family<Plane>(), make_gate<Steeper>()};

Description own(const std::string& formula, const std::string& family, int k = 2) {
  return {.responses = {{formula, {family}}}, .k = k, .extensions = all};
}

TEST(Extension, ADensityAloneWorksWithEverySolver) {
  const Data data = Classes(400).data();
  const Model expected = fit(data, model_of("a ~ x", 2));
  for (const char* solver :
       {"auto", "em", "plain_em", "smem", "lbfgs", "cg", "descent", "trust_region", "cem", "sem", "sgd", "adam"}) {
    const Model found = fit(data, own("a ~ x", "bare_normal"), {{}, solver, 8});
    const bool exact = found.summary().warnings.empty();
    EXPECT_NEAR(found.summary().loglik, expected.summary().loglik, exact ? 1e-5 : 6) << solver;
    EXPECT_NEAR(labelled(found, "mu[1]:x").std_error.value(), labelled(expected, "mu[1]:x").std_error.value(),
                exact ? 1e-4 : 0.05);
  }
  EXPECT_NEAR(fit(data, own("a ~ x", "bare_normal"), {{"cpu", 0, "single"}}).summary().loglik,
              expected.summary().loglik, 1e-3);
}

TEST(Extension, ItsModelFileNeedsItAgain) {
  const Data data = Classes(200).data();
  const Model model = fit(data, own("a ~ x", "bare_normal"));
  EXPECT_EQ(Model::deserialise(model.serialise(), all).predict(data, {"posterior"}).values,
            model.predict(data, {"posterior"}).values);
  EXPECT_THAT(refusal([&] { Model::deserialise(model.serialise()); }), HasSubstr("needs the extensions"));
  EXPECT_THAT(refusal([&] { static_cast<void>(model.predict(data)); }), HasSubstr("no function moments"));
  EXPECT_THAT(refusal([&] { static_cast<void>(model.simulate(&data)); }), HasSubstr("no sampler"));
}

TEST(Extension, WhatIsOptionalIsUsed) {
  const Classes classes(300);
  const Data data = classes.data();
  const std::vector<double>& counts = classes.columns.at("m");
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  Description lone = own("m ~ 1", "own_poisson", 1);
  std::vector<double> theta{-3};
  Objective(data, lone).em_step(theta);
  EXPECT_NEAR(theta[0], std::log(total / 300), 1e-13);
  lone.prior = "mean=0";
  EXPECT_NEAR(estimates_of(fit(data, lone))[0], std::log((total + 30) / 310), 1e-5);

  const Model found = fit(data, own("m ~ x", "own_poisson"));
  const Model expected = fit(data, model_of("m ~ x", 2, {"poisson"}));
  EXPECT_NEAR(found.summary().loglik, expected.summary().loglik, 1e-7);
  EXPECT_NEAR(found.predict(data, {"sd"}).values[3], expected.predict(data, {"sd"}).values[3], 1e-5);
  EXPECT_EQ(found.simulate(&data).columns[1].values, expected.simulate(&data).columns[1].values);
  const Frame divergences = found.divergences(&data);
  EXPECT_TRUE(divergences.warnings.empty());
  EXPECT_NEAR(divergences.columns[3].values[0], expected.divergences(&data).columns[3].values[0], 1e-4);
  EXPECT_THAT(refusal([&] { fit(data, own("a ~ 1", "own_poisson")); }), HasSubstr("own_poisson needs whole numbers"));
}

TEST(Extension, TheCheckerFindsAWrongGradient) {
  const Data data = Classes(100).data();
  Description description = own("m ~ x", "own_poisson");
  const std::vector<double> theta = Objective(data, description).start();
  EXPECT_TRUE(check_gradient(Objective(data, description), theta).passed());
  description.extensions = {make_family<FullPoisson<1>>()};
  EXPECT_FALSE(check_gradient(Objective(data, description), theta).passed());
}

TEST(Extension, ParametersMayLieOnAManifold) {
  const Data data = Classes(400).data();
  const std::tuple<const char*, const char*, const char*> twins[] = {{"cbind(u, v, t) ~ 1", "fisher", "vmf"},
                                                                     {"cbind(u, v) ~ 1", "plane", "mvnormal"}};
  for (const auto& [formula, family, builtin] : twins) {
    const Summary expected = fit(data, vectors_of(formula, 2, builtin)).summary();
    for (const char* solver : {"auto", "lbfgs", "cg", "trust_region"}) {
      const Summary found = fit(data, own(formula, family), {{}, solver, 10}).summary();
      EXPECT_NEAR(found.loglik, expected.loglik, 1e-5) << family << " " << solver;
      EXPECT_EQ(found.df, expected.df);
      EXPECT_NEAR(found.coefficients[0].std_error.value(), expected.coefficients[0].std_error.value(), 1e-4);
    }
  }
  EXPECT_THAT(refusal([&] { fit(data, own("cbind(u, v, t) ~ x", "fisher")); }), HasSubstr("lies on a manifold"));
}

TEST(Extension, GivesGradientsByTheResponse) {
  const Data data = Classes(50).data();
  Description mixed = own("a ~ x", "bare_normal");
  mixed.responses[0].families = {"normal", "bare_normal"};
  const Objective builtin(data, model_of("a ~ x", 2));
  EXPECT_THAT(response_gradient_of(Objective(data, mixed), builtin.start()),
              ::testing::Pointwise(::testing::DoubleNear(1e-10), response_gradient_of(builtin, builtin.start())));
  EXPECT_THAT(
      response_gradient_of(Objective(data, own("cbind(u, v, t) ~ 1", "fisher", 1)), std::vector{0.6, 0.8, 0.0, 1.0}),
      ::testing::Pointwise(::testing::DoubleNear(1e-10),
                           response_gradient_of(Objective(data, vectors_of("cbind(u, v, t) ~ 1", 1, "vmf")),
                                                std::vector{0.6, 0.8, 0.0, 1.0})));
}

TEST(Extension, AGateTakesThePlaceOfTheSoftmax) {
  const Data data = Classes(400).data();
  Description description = own("a ~ x", "normal");
  description.gate = "~ w";
  const Model expected = fit(data, description);
  description.gate_function = "steeper";
  const Model found = Model::deserialise(fit(data, description).serialise(), all);
  EXPECT_NEAR(found.summary().loglik, expected.summary().loglik, 1e-6);
  const Coefficient slope = labelled(expected, "logit[2]:w");
  EXPECT_NEAR(2 * std::fabs(labelled(found, "logit[2]:w").estimate), std::fabs(slope.estimate), 1e-4);
  EXPECT_NEAR(2 * labelled(found, "logit[2]:w").std_error.value(), slope.std_error.value(), 1e-4);
  EXPECT_NEAR(found.predict(data).values[7], expected.predict(data).values[7], 1e-4);
  EXPECT_NEAR(fit(data, description, {{}, "adam", 4}).summary().loglik, expected.summary().loglik, 0.3);
}

}  // namespace
}  // namespace cumix::testing
