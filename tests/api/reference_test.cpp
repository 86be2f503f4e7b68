// Default fits of real data, against maxima and standard errors found with R. tests/data/README.md has the sources.

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

void expect_coefficient(const Coefficient& found, double estimate, double error) {
  EXPECT_NEAR(found.estimate, estimate, 1e-3 * error) << found.term;
  EXPECT_NEAR(found.std_error.value_or(0), error, 2e-3 * error) << found.term;
}

Description patent_model() {
  Description description = model_of("Patents ~ lgRD", 3, {"poisson"});
  description.gate = "~ RDS";
  return description;
}

TEST(Reference, PatentMixtureOfExperts) {
  const Model model = fit(data_set("patent"), patent_model());
  const Summary& summary = model.summary();
  EXPECT_NEAR(summary.loglik, -197.675021430262, 1e-7);
  EXPECT_NEAR(summary.aic, 415.350042860524, 1e-6);
  EXPECT_NEAR(summary.bic, 437.834995281018, 1e-6);
  EXPECT_NEAR(summary.icl, 453.427903576361, 1e-3);
  EXPECT_EQ(summary.cluster_sizes, (std::vector<double>{45, 12, 13}));
  EXPECT_NEAR(summary.mixing_weights[0], 0.615940147551215, 1e-5);
  expect_coefficient(coefficient(model, 3, "mu", "lgRD"), 0.671928888682931, 0.0456233);
  EXPECT_TRUE(summary.converged);
  EXPECT_GT(summary.search.starts_at_best, 1);
  EXPECT_LE(summary.search.starts_at_best, summary.search.starts_finished);
  EXPECT_TRUE(summary.warnings.empty());
}

TEST(Reference, EverySolverAndPrecisionReachesTheMaximum) {
  for (const char* solver : {"auto", "em", "plain_em", "lbfgs"}) {
    for (const char* precision : {"double", "single"}) {
      Options options{{.precision = precision}, solver};
      const Summary summary = fit(data_set("patent"), patent_model(), options).summary();
      EXPECT_NEAR(summary.loglik, -197.675021430262, options.precision == "double" ? 1e-6 : 1e-3)
          << solver << precision;
      EXPECT_TRUE(summary.converged) << solver << precision;
    }
  }
}

TEST(Reference, MaximaThatFewStartsFindAreFoundWithAnySeed) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const Options options{.seed = seed};
    const auto loglik = [&](const char* name, const Description& description) {
      return fit(data_set(name), description, options).summary().loglik;
    };
    EXPECT_NEAR(loglik("tonedata", model_of("tuned ~ stretchratio", 2)), 145.416848157236, 1e-6);
    EXPECT_NEAR(loglik("galaxies", model_of("velocity ~ 1", 3)), -769.615160841661, 1e-6);
    EXPECT_NEAR(loglik("co2", model_of("CO2 ~ GNP", 2)), -66.9397677928408, 1e-6);
    EXPECT_NEAR(loglik("tribolium", model_of("cbind(Remaining, Eaten) ~ Species", 2, {"binomial"})), -80.5675133427214,
                1e-6);
    EXPECT_NEAR(loglik("npreg", model_of("yn ~ x + I(x^2)", 2, {"normal", "laplace"})), -643.9376, 1e-3);
  }
}

TEST(Reference, OffsetsAndInteractions) {
  const Model model =
      fit(data_set("seizure"), model_of("Seizures ~ Treatment * log(Day) + offset(log(Hours))", 2, {"poisson"}));
  EXPECT_NEAR(model.summary().loglik, -376.176205122612, 1e-7);
  expect_coefficient(coefficient(model, 2, "mu", "(Intercept)"), 2.84489898303481, 0.258862);
}

TEST(Reference, OneComponentIsAGeneralisedLinearModel) {
  const Model linear =
      fit(data_set("cps1985"), model_of("log(wage) ~ poly(experience, 2) + education * gender + occupation", 1));
  EXPECT_NEAR(linear.summary().loglik, -302.293057634228, 1e-8);
  EXPECT_NEAR(coefficient(linear, 1, "mu", "poly(experience, 2)1").estimate, 3.25687040828045, 1e-9);

  const Model gamma = fit(data_set("cps1985"),
                          model_of("wage ~ education + experience + I(experience^2) + gender * union", 1, {"gamma"}));
  EXPECT_NEAR(gamma.summary().loglik, -1426.11867020712, 1e-8);
  expect_coefficient(coefficient(gamma, 1, "mu", "unionyes"), 0.129537893312046, 0.0871192);

  const Model counts = fit(data_set("quine"), model_of("Days ~ Eth * Age + Sex * Lrn", 1, {"negbinomial"}));
  EXPECT_NEAR(counts.summary().loglik, -541.150369742477, 1e-8);
  expect_coefficient(coefficient(counts, 1, "mu", "EthN:AgeF1"), -0.9182937923129, 0.444781);
}

}  // namespace
}  // namespace cumix::testing
