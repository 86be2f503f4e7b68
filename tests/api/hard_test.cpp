// Data of the kinds that make mixtures fail.

#include <gmock/gmock.h>

#include "tests/api/hard_cases.hpp"

namespace cumix::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

TEST(Hard, EachCaseReachesItsMaximum) {
  for (const HardCase& own : hard_cases()) {
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
      const Summary summary = fit(own.data(), own.description, {.seed = seed}).summary();
      own.expect_reached(summary);
      EXPECT_TRUE(summary.converged) << own.name;
    }
  }
}

TEST(Hard, SinglePrecisionReachesItOrSaysWhyNot) {
  int reached = 0;
  for (const HardCase& own : hard_cases()) {
    try {
      own.expect_reached(fit(own.data(), own.description, {{.precision = "single"}}).summary(), 0.2);
      ++reached;
    } catch (const NoFitError& error) {
      EXPECT_THAT(error.what(), HasSubstr("--precision double")) << own.name;
    }
  }
  EXPECT_GE(reached, 12);
}

TEST(Hard, WhatHasNoFitIsRefused) {
  EXPECT_THAT([] { fit(data_set("hard/few-distinct"), model_of("rating ~ 1", 5)); },
              ThrowsMessage<NoFitError>(HasSubstr("rating")));
  EXPECT_THAT([] { fit(data_set("hard/gamma-zero"), model_of("cost ~ 1", 2, {"gamma"})); },
              ThrowsMessage<InputError>(HasSubstr("line 237: cost is 0")));
}

TEST(Hard, NarrowComponentsAreRightOrRefusedInSinglePrecision) {
  for (const char* family : {"normal", "laplace", "logistic"}) {
    for (const double distance : {1e6, 1e7, 1e10}) {
      Simulator draws;
      const std::vector<double> x = draws.normals(300);
      const Data data = Data().add_numbers("x", x).add_numbers(
          "y", Simulator::column(300, [&](int i) { return (i % 5 < 2 ? distance : 0) + x[i] + draws.normal(); }));
      const Description description = model_of("y ~ x", 2, {family});
      const Summary exact = fit(data, description).summary();
      EXPECT_EQ(exact.cluster_sizes, (std::vector<double>{180, 120}));
      try {
        const Summary single = fit(data, description, {{.precision = "single"}}).summary();
        EXPECT_EQ(single.cluster_sizes, exact.cluster_sizes) << family << distance;
        // The rounding of a mean, in standard deviations, adds up over the rows like noise.
        EXPECT_NEAR(single.loglik, exact.loglik, 6e-8 * distance * std::sqrt(300)) << family << distance;
        EXPECT_LE(distance, 1e6);
      } catch (const NoFitError& error) {
        EXPECT_THAT(error.what(), HasSubstr("--precision double"));
      }
    }
  }
}

TEST(Hard, AnOutlierIsNamedWhetherOrNotThereIsAFit) {
  TwoLines lines(300);
  EXPECT_THAT(fit(lines.data(), model_of("y ~ x", 2)).summary().warnings, IsEmpty());
  for (const double value : {1e4, -1e9, 1e12, 1e200}) {
    lines.y[41] = value;
    for (int k = 1; k <= 3; ++k) {
      std::vector<std::string> said;
      try {
        said = fit(lines.data(), model_of("y ~ x", k)).summary().warnings;
      } catch (const NoFitError& error) {
        said = {error.what()};
      }
      EXPECT_THAT(said, Contains(AllOf(HasSubstr("row 42: y is"), HasSubstr("student_t")))) << value << " " << k;
    }
  }
}

TEST(Hard, HeavyTailsAbsorbAnOutlier) {
  TwoLines lines(300);
  for (const char* family : {"student_t", "cauchy"}) {
    lines.y[41] = 1e40;
    const Model model = fit(lines.data(), model_of("y ~ x", 2, {family}));
    EXPECT_NEAR(coefficient(model, 1, "mu", "x").estimate, 2, 0.15) << family;
    EXPECT_NEAR(coefficient(model, 2, "mu", "x").estimate, -1, 0.4) << family;
  }
}

TEST(Hard, AnOutlierThatTakesAllTheDigitsIsRefused) {
  TwoLines lines(300);
  lines.x[6] = 1e12;
  EXPECT_THAT([&] { fit(lines.data(), model_of("y ~ x", 2)); },
              ThrowsMessage<NoFitError>(HasSubstr("row 7: x is 1e+12")));
  EXPECT_THAT(fit(lines.data(), model_of("y ~ x", 1)).summary().warnings, Contains(HasSubstr("row 7: x is 1e+12")));
  std::vector<double> counts = Simulator::column(300, [](int i) { return i % 7; });
  counts[8] = 1e100;
  const Data data = Data().add_numbers("y", counts);
  EXPECT_THAT([&] { fit(data, model_of("y ~ 1", 2, {"exponential"})); }, ThrowsMessage<NoFitError>(HasSubstr("row 9")));
  EXPECT_THAT([&] { fit(data, model_of("y ~ 1", 2, {"poisson"})); }, ThrowsMessage<InputError>(HasSubstr("row 9")));
}

TEST(Hard, ALongTailIsNoOutlier) {
  const TwoLines lines(500);
  const Data data = lines.data().add_numbers("days", Simulator::column(500, [](int i) { return 7.0 * i; }));
  EXPECT_THAT(fit(data, model_of("y ~ x + I(exp(-days / 10))", 2)).summary().warnings,
              ::testing::Not(Contains(HasSubstr("outlier"))));
}

// A subsample misses the largest z, so the first pass on all rows is far off, and its secant is of no use later.
TEST(Hard, AHeavyTailedCovariateGivesOneMaximumForEverySeed) {
  Simulator draws(3);
  const std::vector<double> z = Simulator::column(30'000, [&](int) { return std::exp(2.5 * draws.normal()); });
  const Data data = Data().add_numbers("z", z).add_numbers(
      "y", Simulator::column(30'000, [&](int) { return std::floor(-0.8 * std::log(draws.uniform())); }));
  const Description description = model_of("y ~ z", 1, {"poisson"});
  const double best = fit(data, description, {.solver = "plain_em"}).summary().loglik;
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    EXPECT_NEAR(fit(data, description, {.seed = seed}).summary().loglik, best, 1e-5) << seed;
  }
}

TEST(Hard, ComponentsThatCoincideAreReported) {
  const Data data = Data().add_numbers("y", Simulator::column(300, [](int i) { return 7 + i % 3; }));
  EXPECT_THAT(fit(data, model_of("y ~ 1", 3, {"poisson"})).summary().warnings,
              Contains(HasSubstr("the data support fewer components")));
}

}  // namespace
}  // namespace cumix::testing
