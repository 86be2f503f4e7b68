#include <format>

#include "tests/penalties/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

double wave(double x) { return std::sin(2 * std::numbers::pi * x); }

/// y = wave(x) + e / 4
struct Wave {
  explicit Wave(int rows, std::uint64_t seed = 1) {
    Simulator draws(seed);
    x = uniforms(draws, rows);
    y = Simulator::column(rows, [&](int i) { return wave(x[i]) + 0.25 * draws.normal(); });
  }

  [[nodiscard]] Data data() const { return Data().add_numbers("y", y).add_numbers("x", x); }

  Values x;
  Values y;
};

// The values are mgcv 1.8-41's, by REML with bs = "ps" and k = 20; the second with gaulss(b = 0).
TEST(Smooths, AgreeWithMgcvOnMcycle) {
  const Summary mean = fit(data_set("mcycle"), model_of("accel ~ s(times)", 1)).summary();
  EXPECT_NEAR(mean.loglik, -597.337, 0.5);
  EXPECT_NEAR(mean.penalties.at(0).edf, 11.03, 0.4);
  EXPECT_NEAR(mean.df, 2 + mean.penalties[0].edf, 1e-9);
  EXPECT_NEAR(mean.bic, -2 * mean.loglik + mean.df * std::log(133), 1e-9);

  const Summary both =
      fit(data_set("mcycle"), model_of("accel ~ s(times)", 1, {"normal"}, {"sigma ~ s(times)"})).summary();
  EXPECT_NEAR(both.loglik, -533.85, 2);
  EXPECT_NEAR(both.penalties.at(0).edf, 13.79, 1);
  EXPECT_NEAR(both.penalties.at(1).edf, 7.40, 1);
}

TEST(Smooths, AGivenDfIsMetAndItsLambdaGivesTheSameFit) {
  const Data data = Wave(300).data();
  const Summary by_df = fit(data, model_of("y ~ s(x, df = 5)", 1)).summary();
  EXPECT_NEAR(by_df.penalties.at(0).edf, 5, 1e-3);
  const std::string formula = std::format("y ~ s(x, lambda = {})", by_df.penalties[0].lambda.at(0));
  const Summary by_lambda = fit(data, model_of(formula, 1)).summary();
  EXPECT_NEAR(by_lambda.loglik, by_df.loglik, 1e-4);
  EXPECT_NEAR(by_lambda.df, by_df.df, 1e-3);
}

TEST(Smooths, AHugeLambdaLeavesTheStraightLine) {
  const Data data = Wave(300).data();
  const Summary line = fit(data, model_of("y ~ x", 1)).summary();
  const Summary stiff = fit(data, model_of("y ~ s(x, lambda = 1e30)", 1)).summary();
  EXPECT_NEAR(stiff.loglik, line.loglik, 1e-3);
  EXPECT_NEAR(stiff.df, 3, 1e-3);
}

TEST(Smooths, SumToZeroAndContinueLinearly) {
  const Wave rows(400);
  const Model model = saved_and_loaded(fit(rows.data(), model_of("y ~ s(x)", 1)));
  EXPECT_NEAR(coefficient(model, 1, "mu", "(Intercept)").estimate, mean_of(rows.y), 1e-7);
  const double end = std::ranges::max(rows.x);
  const Values at = predicted(model, Data().add_numbers("x", {end - 1e-6, end, end + 1, end + 2, -1, -2, -3}));
  EXPECT_NEAR(at[2] - at[1], (at[1] - at[0]) / 1e-6, 1e-3);
  EXPECT_NEAR(at[3] - at[2], at[2] - at[1], 1e-9);
  EXPECT_NEAR(at[6] - at[5], at[5] - at[4], 1e-9);
  EXPECT_EQ(predicted(model, Data().add_numbers("x", {end + 1}))[0], at[2]);
}

TEST(Smooths, DoNotDependOnUnits) {
  Wave rows(300);
  const Summary before = fit(rows.data(), model_of("y ~ s(x)", 1)).summary();
  std::ranges::for_each(rows.x, [](double& x) { x = 1.7e9 + 3600 * x; });
  std::ranges::for_each(rows.y, [](double& y) { y *= 1e-6; });
  const Summary after = fit(rows.data(), model_of("y ~ s(x)", 1)).summary();
  EXPECT_NEAR(after.df, before.df, 1e-3);
  EXPECT_NEAR(after.loglik, before.loglik + 300 * std::log(1e6), 1e-3);
}

TEST(Smooths, BandsCoverTheTruth) {
  int covered = 0;
  int points = 0;
  for (int seed = 1; seed <= 30; ++seed) {
    const Wave rows(300, seed);
    const double centre = mean_of(Simulator::column(300, [&](int i) { return wave(rows.x[i]); }));
    const Model model = fit(rows.data(), model_of("y ~ s(x)", 1));
    const PartialEffect& effect = model.effects().at(0);
    for (std::size_t i = 0; i < effect.size(); ++i, ++points) {
      covered += std::fabs(effect.estimate[i] + centre - wave(effect.grid[0][i])) < 1.96 * effect.std_error[i] ? 1 : 0;
    }
  }
  EXPECT_NEAR(1.0 * covered / points, 0.96, 0.03);
}

TEST(Smooths, CyclicOnesRepeat) {
  const Model model = fit(Wave(400).data(), model_of("y ~ s(x, bs = \"cp\", range = c(0, 1))", 1));
  const Values at = predicted(model, Data().add_numbers("x", {0, 1, 0.25, 3.25, -0.75}));
  EXPECT_NEAR(at[0], at[1], 1e-12);
  EXPECT_NEAR(at[2], 1, 0.1);
  EXPECT_NEAR(at[3], at[2], 1e-12);
  EXPECT_NEAR(at[4], at[2], 1e-12);
}

TEST(Smooths, ByAFactorOrANumber) {
  Simulator draws;
  const Values x = uniforms(draws, 900);
  const Values z = draws.normals(900);
  const Values g = Simulator::column(900, [](int i) { return i % 2; });
  const Values truth =
      Simulator::column(900, [&](int i) { return (g[i] == 0 ? wave(x[i]) : x[i]) + z[i] * x[i] * x[i]; });
  const Values y = Simulator::column(900, [&](int i) { return truth[i] + 0.2 * draws.normal(); });
  const Data data = Data().add_numbers("y", y).add_numbers("x", x).add_numbers("z", z).add_numbers("g", g);
  const Model model = fit(data, model_of("y ~ factor(g) + s(x, by = factor(g)) + s(x, by = z)", 1));
  EXPECT_LT(rms_difference(predicted(model, data), truth), 0.04);
  EXPECT_GT(model.summary().penalties.at(0).edf, 6);
  EXPECT_LT(model.summary().penalties.at(1).edf, 3);
}

TEST(Smooths, TensorProductsHaveALambdaForEachMargin) {
  Simulator draws;
  const Values x = uniforms(draws, 1500);
  const Values z = uniforms(draws, 1500);
  const Values truth = Simulator::column(1500, [&](int i) { return wave(x[i]) * (1 + 2 * z[i]); });
  const Values y = Simulator::column(1500, [&](int i) { return truth[i] + 0.3 * draws.normal(); });
  const Data data = Data().add_numbers("y", y).add_numbers("x", x).add_numbers("z", z);
  for (const char* formula : {"y ~ te(x, z)", "y ~ s(x) + s(z) + ti(x, z)"}) {
    const Model model = saved_and_loaded(fit(data, model_of(formula, 1)));
    EXPECT_LT(rms_difference(predicted(model, data), truth), 0.06) << formula;
    const Values& lambda = model.summary().penalties.back().lambda;
    EXPECT_GT(lambda.at(1), 30 * lambda.at(0)) << formula;
  }
}

/// A wave in 60% of the rows on the whole, and a line through it in the others.
Data crossing_curves(int rows) {
  Simulator draws;
  const Values x = uniforms(draws, rows);
  const Values w = uniforms(draws, rows);
  const Values y = Simulator::column(rows, [&](int i) {
    const bool first = draws.uniform() < 1 / (1 + std::exp(-0.6 - 1.5 * wave(w[i])));
    return (first ? 3 * wave(x[i]) : 2 * x[i] - 1) + 0.3 * draws.normal();
  });
  return Data().add_numbers("y", y).add_numbers("x", x).add_numbers("w", w);
}

TEST(Smooths, EachComponentAndTheGateHaveTheirOwn) {
  Description description = model_of("y ~ s(x)", 2);
  description.gate = "~ s(w)";
  const Model model = fit(crossing_curves(1500), description);
  EXPECT_TRUE(model.summary().converged);
  ASSERT_EQ(model.summary().penalties.size(), 4);
  EXPECT_GT(model.summary().penalties[0].edf, 7);
  EXPECT_LT(model.summary().penalties[1].edf, 3);
  const Data points = Data().add_numbers("x", {0.25, 0.75}).add_numbers("w", {0.25, 0.75});
  const Predictions at = model.predict(points, {"component_mean", "gate"});
  EXPECT_NEAR(at["component_mean[1]"][0], 3, 0.1);
  EXPECT_NEAR(at["component_mean[1]"][1], -3, 0.15);
  EXPECT_NEAR(at["component_mean[2]"][1], 0.5, 0.1);
  EXPECT_NEAR(at["gate[1]"][0], 0.89, 0.06);
  EXPECT_NEAR(at["gate[1]"][1], 0.29, 0.08);
}

TEST(Smooths, MiniBatchesAndSinglePrecisionFindTheSameCurves) {
  const Data data = crossing_curves(800);
  const Description description = model_of("y ~ s(x)", 2);
  const Summary exact = fit(data, description).summary();
  const Summary trained = fit(data, description, {{}, "adam"}).summary();
  EXPECT_NEAR(trained.loglik, exact.loglik, 1);
  EXPECT_NEAR(trained.df, exact.df, 0.3);
  const Summary single = fit(data, description, {{.precision = "single"}}).summary();
  EXPECT_NEAR(single.bic, exact.bic, 0.5);
}

TEST(Smooths, AWarningNamesRowsThatCrowdBetweenFewKnots) {
  Wave rows(200);
  EXPECT_THAT(fit(rows.data(), model_of("y ~ s(x)", 1)).summary().warnings, ::testing::IsEmpty());
  rows.x[0] = 1e4;
  EXPECT_THAT(fit(rows.data(), model_of("y ~ s(x)", 1)).summary().warnings,
              ::testing::Contains(HasSubstr("range of s(x)")));
}

TEST(Smooths, BadOptionsAreRefusedByName) {
  const Data data = Wave(100).data().add_numbers("flat", Values(100, 2));
  for (const auto& [term, words] :
       std::initializer_list<std::pair<std::string, std::string>>{{"s(x, flat)", "use te(x, z)"},
                                                                  {"s(x, k = 2)", "k must be a whole number"},
                                                                  {"s(x, knots = 2)", "no option knots"},
                                                                  {"s(x, df = 40)", "raise k"},
                                                                  {"s(x, df = 4, lambda = 1)", "use one"},
                                                                  {"s(x, lambda = -1)", "lambda must be"},
                                                                  {"s(x, bs = \"tp\")", "bs must be"},
                                                                  {"s(flat)", "the same in all rows"},
                                                                  {"te(x, x, k = 100)", "lower k"}}) {
    EXPECT_THAT(refusal([&] { fit(data, model_of("y ~ " + term, 1)); }), HasSubstr(words));
  }
}

}  // namespace
}  // namespace cumix::testing
