// The examples must recover the truth that they were simulated from.

#include <numeric>
#include "examples/inverse_problems.hpp"
#include "examples/mixdistreg.hpp"
#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

struct Truth {
  double mean[3];       ///< The coefficients of 1, x and x^2.
  double log_sigma[2];  ///< Those of 1 and x.
};

const Truth line{{0, 5, 0}, {std::log(3), 0}};
const Truth curve{{15, 10, -1}, {std::log(3), 0}};
const Truth fan{{0, 5, 0}, {std::log(3) - 1, 0.2}};

/// The bounds are about four standard errors where those are largest, in units of the true sigma for the mean.
void expect_component(const Model& model, int component, const Truth& truth) {
  const std::vector<double> x{1, 3, 5, 7, 9};
  const std::vector<double> means = model.predict(Data().add_numbers("x", x), {"component_mean"}).values;
  const std::vector<double> sigmas = model.predict(Data().add_numbers("x", x), {"component_sd"}).values;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::size_t at = (component - 1) * x.size() + i;
    const double sigma = std::exp(truth.log_sigma[0] + truth.log_sigma[1] * x[i]);
    EXPECT_NEAR(means[at], truth.mean[0] + (truth.mean[1] + truth.mean[2] * x[i]) * x[i], 0.35 * sigma) << x[i];
    // A Laplace fit to normal errors has a standard deviation that is 2 / sqrt(pi) times theirs.
    const bool laplace = component == 2 && model.description().responses[0].families.back() == "laplace";
    EXPECT_NEAR(std::log(sigmas[at] / sigma), laplace ? std::log(2 * std::numbers::inv_sqrtpi) : 0, 0.17) << x[i];
  }
}

TEST(Mixdistreg, BothSolversRecoverTheTruth) {
  for (const int number : {1, 2, 3, 5}) {
    const mixdistreg::Example example = mixdistreg::example(number);
    const Model exact = fit(example.data, example.description);
    const Model trained = fit(example.data, example.description, mixdistreg::published_training());
    for (const Model& model : {exact, trained}) {
      SCOPED_TRACE(std::to_string(number) + " " + model.summary().search.solver);
      EXPECT_TRUE(model.summary().converged);
      const int straight = coefficient(model, 1, "mu", "I(x^2)").estimate > -0.5 ? 1 : 2;
      expect_component(model, straight, number < 3 ? line : fan);
      if (number < 5) {
        expect_component(model, 3 - straight, curve);
      }
      EXPECT_NEAR(model.summary().mixing_weights[1], 0.5, 0.04);
    }
    EXPECT_EQ(trained.summary().search.training.value().held_out_rows, 200);
    EXPECT_NEAR(trained.summary().loglik / 2000, exact.summary().loglik / 2000, 0.01);
    if (number == 5) {
      EXPECT_NEAR(exact.summary().mixing_weights[1], 0.5, 1e-9);
    }
  }
}

double mean_log_density(const Model& model, const Data& rows) {
  const std::vector<double> values = model.predict(rows, {"log_density"}).values;
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

TEST(Mixdistreg, ANeuralComponentPredictsNearlyAsTheTruthDoes) {
  const mixdistreg::Example example = mixdistreg::example(4);
  const Model truth =
      define(mixdistreg::example(3).description,
             {"mu[1]:x = 5", "sigma[1]:(Intercept) = 0.0986123", "sigma[1]:x = 0.2", "mu[2]:(Intercept) = 15",
              "mu[2]:x = 10", "mu[2]:I(x^2) = -1", "sigma[2]:(Intercept) = 1.0986123"});
  const Data held_out = mixdistreg::example(4, 2).data;
  for (const std::uint64_t seed : {1, 2, 3}) {
    const Model model = fit(example.data, example.description, {.seed = seed});
    EXPECT_NEAR(mean_log_density(model, held_out), mean_log_density(truth, held_out), 0.03) << seed;
    EXPECT_NEAR(coefficient(model, 1, "mu", "x").estimate, 5, 0.2) << seed;
  }
}

// Given x, t is uniform on the set where the wave is within 0.1 of it. A normal loses 0.176 against each stretch of
// that.
TEST(InverseProblems, AllThreeBranchesAreFound) {
  double truth = 0;
  for (int i = 0; i < 1200; ++i) {
    const double x = -0.0995 + 0.001 * i;
    double length = 0;
    for (int j = 0; j < 1000; ++j) {
      length += std::fabs(examples::wave(0.0005 + 0.001 * j) - x) < 0.1 ? 0.001 : 0;
    }
    truth -= length > 0 ? 0.001 * length / 0.2 * std::log(length) : 0;
  }
  const Model model = fit(examples::wave_rows(2000, 1), examples::wave_model());
  const double found = mean_log_density(model, examples::wave_rows(20'000, 2));
  EXPECT_GT(found, truth - 0.176 - 0.03);
  EXPECT_LT(found, truth);
  std::vector<double> at_middle = model.predict(Data().add_numbers("x", {0.5}), {"component_mean", "gate"}).values;
  std::sort(at_middle.begin(), at_middle.begin() + 3);
  const double branches[] = {0.21, 0.5, 0.79};
  for (int k = 0; k < 3; ++k) {
    EXPECT_NEAR(at_middle[k], branches[k], 0.06);
    EXPECT_GT(at_middle[3 + k], 0.15);
  }
}

TEST(InverseProblems, TheLikelierComponentReachesWhatTheMeanMisses) {
  const auto [by_mean, by_component] =
      examples::Arm(2000, 2).misses(fit(examples::Arm(2000, 1).data(), examples::Arm::model()));
  EXPECT_LT(by_component, 0.01);
  EXPECT_GT(by_mean, 5 * by_component);
}

}  // namespace
}  // namespace cumix::testing
