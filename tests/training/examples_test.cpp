// The examples of mixdistreg: RMSprop as published and the default solver must both recover the truth.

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

}  // namespace
}  // namespace cumix::testing
