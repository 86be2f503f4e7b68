// Several responses, groups, shared coefficients and links. Expected values are published, or from R.

#include <gmock/gmock.h>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::ElementsAre;

Description npreg_model() { return {.responses = {{"yn ~ x + I(x^2)"}, {"yp ~ x", {"poisson"}}}}; }

TEST(Published, TwoResponsesOfNPreg) {
  const Model model = fit(data_set("npreg"), npreg_model());
  EXPECT_GE(model.summary().loglik, -1044.768);
  EXPECT_NEAR(model.summary().bic, 2158.414, 0.03);
  EXPECT_EQ(model.summary().df, 13);
  EXPECT_THAT(model.summary().cluster_sizes, ElementsAre(104, 96));
  for (const auto& [term, estimate, error] :
       {std::tuple{"(Intercept)", 14.58965, 1.24635}, {"x", 9.91572, 0.55294}, {"I(x^2)", -0.97578, 0.05201}}) {
    EXPECT_NEAR(coefficient(model, 2, "mu", term).estimate, estimate, 1e-3 * error);
    EXPECT_NEAR(coefficient(model, 2, "mu", term).std_error.value_or(0), error, 2e-3 * error);
  }
}

TEST(Published, OneComponentOfNPregThroughTheOrigin) {
  Description description = npreg_model();
  description.responses[0].params = {"mu[2] ~ 0 + x"};
  const Summary summary = fit(data_set("npreg"), description).summary();
  EXPECT_LE(summary.bic, 2149.956);
  EXPECT_NEAR(summary.bic, 2149.956, 0.03);
}

TEST(Published, PatentOverARangeOfK) {
  const Summary summary =
      fit(data_set("patent"), {.responses = {{"Patents ~ lgRD", {"poisson"}}}, .k = 2, .gate = "~ RDS", .k_max = 5})
          .summary();
  const double published[] = {-218.4911, -197.6752, -193.8785, -192.6904};
  ASSERT_EQ(summary.selection.size(), 4);
  for (int i = 0; i < 4; ++i) {
    EXPECT_GE(summary.selection[i].loglik, published[i]);
  }
  EXPECT_EQ(summary.k, 3);
}

TEST(Published, TwoGatedNegativeBinomialsBeatEveryPoissonMixtureOfVisits) {
  const auto bic = [](const char* family, int k_max) {
    const Description description{
        .responses = {{"visits ~ health + hospital + chronic + gender + school + insurance", {family}}},
        .gate = "~ chronic + insurance",
        .k_max = k_max};
    return fit(data_set("nmes1988"), description, {.starts = 12}).summary().bic;
  };
  EXPECT_LT(bic("negbinomial", 2), bic("poisson", 6) - 100);
}

TEST(Groups, CentresOfTheBetaBlockerTrial) {
  const Model model =
      fit(data_set("betablocker"),
          {.responses = {{"cbind(Deaths, Survivors) ~ shared(Treatment)", {"binomial"}}}, .k = 3, .group = "Center"});
  EXPECT_NEAR(model.summary().loglik, -159.36051968, 1e-6);
  EXPECT_NEAR(model.summary().bic, 341.42617716, 1e-5);
  EXPECT_NEAR(model.summary().icl, 343.32363588, 1e-3);
  EXPECT_EQ(model.summary().groups, 22);
  EXPECT_NEAR(coefficient(model, 0, "p", "TreatmentTreated").std_error.value_or(0), 0.0499011, 1e-5);
}

/// Groups of very different sizes with their rows interleaved; those with an even number follow the steeper line.
Data panel(int rows, int groups, bool reversed) {
  Simulator draws;
  std::vector<double> id =
      Simulator::column(rows, [&](int /*row*/) { return std::floor(groups * std::pow(draws.uniform(), 3)); });
  std::vector<double> x = draws.normals(rows);
  std::vector<double> y =
      Simulator::column(rows, [&](int i) { return (std::fmod(id[i], 2) == 0 ? 1.5 : 0.5) * x[i] + draws.normal(); });
  for (std::vector<double>* column : {&id, &x, &y}) {
    std::reverse(column->begin(), reversed ? column->end() : column->begin());
  }
  return Data().add_numbers("id", id).add_numbers("x", x).add_numbers("y", y);
}

TEST(Groups, AnySizesInAnyOrder) {
  for (const auto& [rows, groups] : {std::pair{600, 100}, {30'000, 4000}, {30'000, 4}}) {
    const Description description{.responses = {{"y ~ ."}}, .group = "id"};
    const Model model = fit(panel(rows, groups, false), description);
    EXPECT_NEAR(fit(panel(rows, groups, true), description).summary().loglik, model.summary().loglik, 1e-6);
    const double error = coefficient(model, 2, "mu", "x").std_error.value_or(0);
    EXPECT_LT(error, 2.5 / std::sqrt(rows));
    const double slopes[] = {coefficient(model, 1, "mu", "x").estimate, coefficient(model, 2, "mu", "x").estimate};
    EXPECT_NEAR(std::max(slopes[0], slopes[1]), 1.5, 4 * error);
    EXPECT_NEAR(std::min(slopes[0], slopes[1]), 0.5, 4 * error);
    const Predictions fitted = model.predict(panel(rows, groups, false), {"cluster"});
    EXPECT_EQ(std::ranges::count(fitted["cluster"], 1), model.summary().cluster_sizes[0]);
  }
}

TEST(Groups, GroupsOfOneRowChangeNothing) {
  const Data data = TwoLines(200).data().add_numbers("id", Simulator::column(200, [](int i) { return -i; }));
  const Summary plain = fit(data, {.responses = {{"y ~ x"}}, .gate = "~ w"}, {.errors = "sandwich"}).summary();
  const Summary grouped =
      fit(data, {.responses = {{"y ~ x"}}, .gate = "~ w", .group = "id"}, {.errors = "sandwich"}).summary();
  EXPECT_NEAR(grouped.icl, plain.icl, 1e-6);
  for (std::size_t i = 0; i < plain.coefficients.size(); ++i) {
    EXPECT_NEAR(grouped.coefficients[i].std_error.value_or(0), plain.coefficients[i].std_error.value_or(1), 1e-7);
  }
}

TEST(Shared, OneSlopeForFabricFaults) {
  const Model model = fit(data_set("fabricfault"), model_of("Faults ~ shared(log(Length))", 2, {"poisson"}));
  EXPECT_NEAR(model.summary().loglik, -86.331086521, 1e-6);
  EXPECT_NEAR(coefficient(model, 0, "mu", "log(Length)").std_error.value_or(0), 0.234963, 1e-4);
}

TEST(Shared, InterceptsScalesAndSomeComponents) {
  Simulator draws;
  const std::vector<double> x = Simulator::column(900, [&](int /*row*/) { return 20 + draws.normal(); });
  const std::vector<double> z = draws.normals(900);
  const std::vector<double> y = Simulator::column(
      900, [&](int i) { return 3 + (i % 3) * x[i] + (i % 3 < 2 ? 2 : -1) * z[i] + 0.5 * draws.normal(); });
  const Data data = Data().add_numbers("x", x).add_numbers("z", z).add_numbers("y", y);

  const Model all = fit(data, model_of("y ~ shared(1) + x + z", 3, {"normal"}, {"sigma ~ shared(1)"}));
  EXPECT_EQ(all.summary().df, 1 + 6 + 1 + 2);
  const Coefficient& intercept = coefficient(all, 0, "mu", "(Intercept)");
  EXPECT_NEAR(intercept.estimate, 3, 4 * intercept.std_error.value_or(0));
  const Predictions at_zero = all.predict(Data().add_numbers("x", {0}).add_numbers("z", {0}), {"parameters"});
  for (const std::string k : {"1", "2", "3"}) {
    EXPECT_NEAR(at_zero["mu[" + k + "]"][0], intercept.estimate, 1e-9);
    EXPECT_NEAR(at_zero["sigma[" + k + "]"][0], 0.5, 0.04);
  }

  const Model some = fit(data, model_of("y ~ x + z", 3, {"normal"}, {"mu[1,3] ~ x + shared(z)"}));
  EXPECT_EQ(coefficient(some, 0, "mu", "z").label, "mu[1,3]:z");
  EXPECT_NEAR(coefficient(some, 0, "mu", "z").estimate, 2, 0.08);
  EXPECT_NEAR(coefficient(some, 2, "mu", "z").estimate, -1, 0.1);
}

TEST(Gate, OneLogitWithItsOwnPredictor) {
  Description description{.responses = {{"Patents ~ lgRD", {"poisson"}}}, .k = 3, .logits = {"logit[2] ~ RDS"}};
  const Summary one = fit(data_set("patent"), description).summary();
  EXPECT_EQ(one.df, 9);
  EXPECT_TRUE(one.converged);
  EXPECT_GT(one.loglik, -203.533);  // With a constant gate.
  description.logits.emplace_back("logit[3] ~ RDS");
  EXPECT_NEAR(fit(data_set("patent"), description).summary().loglik, -197.675021, 1e-5);
}

/// R's glm does not converge for gamma with the identity link, so that value is from its optim.
TEST(Links, AgreeWithGlm) {
  struct Case {
    const char* data;
    const char* formula;
    const char* family;
    const char* link;
    double loglik;
    double slope;
  };
  for (const Case& known : std::initializer_list<Case>{
           {"birthwt", "low ~ lwt + smoke", "bernoulli", "p=probit", -112.11180588, -0.0079690222},
           {"birthwt", "low ~ lwt + smoke", "bernoulli", "p=cloglog", -112.27606068, -0.011088038},
           {"birthwt", "low ~ smoke + ht", "bernoulli", "p=log", -113.14832744, 0.44153287},
           {"birthwt", "low ~ smoke + ht", "bernoulli", "p=identity", -112.86338304, 0.15196523},
           {"fabricfault", "Faults ~ Length", "poisson", "mu=identity", -93.87429086, 0.014551857},
           {"fabricfault", "Faults ~ Length", "poisson", "mu=sqrt", -93.14549659, 0.0027094147},
           {"cps1985", "wage ~ education + experience", "gamma", "mu=inverse", -1462.86446415, -0.010242155},
           {"cps1985", "wage ~ education + experience", "gamma", "mu=identity", -1468.52864817, 0.64981593},
           {"cps1985", "wage ~ education + experience", "normal", "mu=log", -1569.05738061, 0.1003089},
           {"cps1985", "wage ~ education + experience", "normal", "mu=inverse", -1571.25333607, -0.0094020268},

       }) {
    const Summary summary =
        fit(data_set(known.data), {.responses = {{known.formula, {known.family}, {}, {known.link}}}, .k = 1}).summary();
    EXPECT_NEAR(summary.loglik, known.loglik, 1e-6) << known.link;
    EXPECT_NEAR(summary.coefficients[1].estimate, known.slope, 1e-3 * summary.coefficients[1].std_error.value_or(0))
        << known.link;
  }
}

TEST(Links, ChangeOnlyTheScaleOfAConstant) {
  const Data data = TwoLines(300).data();
  const Model plain = fit(data, model_of("y ~ x", 2));
  const Model linked = fit(data, {.responses = {{"y ~ x", {"normal"}, {}, {"sigma=identity"}}}});
  const Coefficient& log_sigma = coefficient(plain, 1, "sigma", "(Intercept)");
  const Coefficient& sigma = coefficient(linked, 1, "sigma", "(Intercept)");
  EXPECT_NEAR(sigma.estimate, std::exp(log_sigma.estimate), 1e-7);
  EXPECT_NEAR(sigma.std_error.value_or(0), sigma.estimate * log_sigma.std_error.value_or(1), 1e-7);
  EXPECT_NEAR(linked.predict(data, {"sd"})["sd"][0], plain.predict(data, {"sd"})["sd"][0], 1e-6);
}

}  // namespace
}  // namespace cumix::testing
