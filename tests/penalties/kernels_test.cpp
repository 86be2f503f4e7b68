// Kernel terms, and mixtures whose every parameter is an unknown curve.

#include <array>
#include <format>

#include <ranges>
#include "tests/penalties/support.hpp"

namespace cumix::testing {
namespace {

using std::numbers::pi;
using ::testing::HasSubstr;

struct Points {
  [[nodiscard]] Data data() const { return Data().add_numbers("y", y).add_numbers("x", x); }

  Values x;
  Values y;
};

Points wave(int rows) {
  Simulator draws;
  Points all{uniforms(draws, rows)};
  all.y = Simulator::column(rows, [&](int i) { return std::sin(2 * pi * all.x[i]) + 0.25 * draws.normal(); });
  return all;
}

double direct_estimate(const Points& rows, double at, double bandwidth, bool linear, bool epanechnikov) {
  std::array<double, 5> sums{};
  for (std::size_t i = 0; i < rows.x.size(); ++i) {
    const double u = (rows.x[i] - at) / bandwidth;
    const double weight = epanechnikov ? std::fmax(0, 1 - u * u) : std::exp(-0.5 * u * u);
    std::ranges::transform(sums, std::array{1.0, u, u * u, rows.y[i], u * rows.y[i]}, sums.begin(),
                           [&](double sum, double term) { return sum + weight * term; });
  }
  return linear ? (sums[2] * sums[3] - sums[1] * sums[4]) / (sums[0] * sums[2] - sums[1] * sums[1]) : sums[3] / sums[0];
}

TEST(KernelTerms, WithOneComponentAgreeWithADirectSum) {
  const Points rows = wave(500);
  const Values places{std::ranges::min(rows.x), 0.03, 0.25, 0.5, 0.81, std::ranges::max(rows.x)};
  for (const auto& [linear, epanechnikov, by_neighbours] :
       std::views::cartesian_product(std::array{false, true}, std::array{false, true}, std::array{false, true})) {
    const std::string formula = std::format("y ~ kernel(x, {}, degree = {:d}, kernel = '{}', k = 400)",
                                            by_neighbours ? "neighbours = 60" : "bandwidth = 0.08", linear,
                                            epanechnikov ? "epanechnikov" : "gaussian");
    const Values found = predicted(fit(rows.data(), model_of(formula, 1)), Data().add_numbers("x", places));
    for (std::size_t i = 0; i < places.size(); ++i) {
      Values distances = Simulator::column(500, [&](int row) { return std::fabs(rows.x[row] - places[i]); });
      std::ranges::sort(distances);
      const double direct =
          direct_estimate(rows, places[i], by_neighbours ? distances[59] : 0.08, linear, epanechnikov);
      EXPECT_NEAR(found[i], direct, by_neighbours ? 5e-3 : 1e-3) << formula << " at " << places[i];
    }
  }
}

TEST(KernelTerms, AHugeBandwidthLeavesTheStraightLine) {
  const Data data = wave(300).data();
  const Model line = fit(data, model_of("y ~ x", 1));
  const Model wide = fit(data, model_of("y ~ kernel(x, bandwidth = 1e4)", 1));
  EXPECT_NEAR(wide.summary().loglik, line.summary().loglik, 0.01);
  EXPECT_NEAR(wide.summary().df, 3, 1e-3);
  const PartialEffect& effect = wide.effects().at(0);
  EXPECT_NEAR(effect.std_error.back() / (effect.grid[0].back() - mean_of(wave(300).x)),
              coefficient(line, 1, "mu", "x").std_error.value_or(0), 1e-3);
}

TEST(KernelTerms, CrossValidationFindsTheCurveAndTheModelFileKeepsIt) {
  const Points rows = wave(2000);
  const Values truth = Simulator::column(2000, [&](int i) { return std::sin(2 * pi * rows.x[i]); });
  for (const char* formula : {"y ~ kernel(x)", "y ~ kernel(x, neighbours = 'auto', kernel = 'epanechnikov')"}) {
    const Model model = fit(rows.data(), model_of(formula, 1));
    const Model loaded = saved_and_loaded(model);
    EXPECT_EQ(predicted(loaded, rows.data()), predicted(model, rows.data()));
    EXPECT_LT(rms_difference(predicted(loaded, rows.data()), truth), 0.035) << formula;
    const PenalisedFit& term = loaded.summary().penalties.at(0);
    EXPECT_TRUE(term.automatic && term.bandwidth.has_value() != term.neighbours.has_value());
    EXPECT_NEAR(model.summary().df, 2 + term.edf, 1e-9);
    EXPECT_THAT(model.summary_text(), HasSubstr("cross-validated"));
    EXPECT_EQ(predicted(model, Data().add_numbers("x", {-1e30, 2})),
              predicted(model, Data().add_numbers("x", {-1, 1e30})));
  }
}

TEST(KernelTerms, AWindowWidensOverAGap) {
  Points rows = wave(200);
  std::ranges::transform(rows.x, rows.x.begin(), [](double x) { return x < 0.5 ? x : x + 3; });
  const Model model = fit(rows.data(), model_of("y ~ kernel(x, bandwidth = 1e-6, kernel = 'epanechnikov')", 1,
                                                {"normal"}, {"sigma ~ kernel(x, bandwidth = 0.1)"}));
  const Data everywhere = Data().add_numbers("x", Simulator::column(90, [](int i) { return i / 20.0; }));
  EXPECT_THAT(model.predict(everywhere, {"mean", "sd"}).values, ::testing::Each(::testing::DoubleNear(0, 10)));
  EXPECT_TRUE(model.summary().converged);
}

TEST(KernelTerms, ALoneRowFarOutIsNotOvershot) {
  Simulator draws(4);
  Points rows{Simulator::column(800, [&](int i) { return i == 0 ? 120 : std::exp(draws.normal()); })};
  rows.y = Simulator::column(800, [&](int i) { return std::log1p(rows.x[i]) + 0.3 * draws.normal(); });
  EXPECT_NEAR(predicted(fit(rows.data(), model_of("y ~ kernel(x)", 1)), rows.data())[0], std::log1p(120), 1);
}

TEST(KernelTerms, WeightsAndTiesDoNotInflateTheDegreesOfFreedom) {
  Points rows = wave(600);
  Description weighted = model_of("y ~ kernel(x)", 1);
  weighted.weights = "w";
  EXPECT_NEAR(fit(rows.data().add_numbers("w", Values(600, 3)), weighted).summary().df,
              fit(rows.data(), model_of("y ~ kernel(x)", 1)).summary().df, 3);
  std::ranges::transform(rows.x, rows.x.begin(), [](double x) { return std::floor(5 * x); });
  EXPECT_NEAR(fit(rows.data(), model_of("y ~ kernel(x, bandwidth = 0.1)", 1)).summary().penalties.at(0).edf, 4, 0.05);
}

TEST(KernelTerms, ASlopeBesideOneDoesNotTakeUpItsBias) {
  const Points rows = wave(1000);
  Simulator draws(6);
  const Data data = rows.data().add_numbers(
      "w", Simulator::column(1000, [&](int i) { return std::sin(2 * pi * rows.x[i]) + 0.2 * draws.normal(); }));
  const Model model = fit(data, model_of("y ~ w + kernel(x, bandwidth = 0.1)", 1));
  EXPECT_NEAR(coefficient(model, 1, "mu", "w").z.value_or(9), 0, 3);
}

TEST(KernelTerms, AreBackfittedBesideOtherTermsInAnyFamily) {
  constexpr int count = 4000;
  Simulator draws(2);
  const Values x = uniforms(draws, count);
  const Values z = Simulator::column(count, [&](int i) { return 0.5 * (x[i] + draws.uniform()); });
  const Values w = Simulator::column(count, [&](int i) { return x[i] + draws.normal(); });
  const Values eta =
      Simulator::column(count, [&](int i) { return std::sin(6 * x[i]) + std::cos(5 * z[i]) + 0.5 * w[i]; });
  const Values noise = draws.normals(count);
  const Data data =
      Data()
          .add_numbers("x", x)
          .add_numbers("z", z)
          .add_numbers("w", w)
          .add_numbers("a", Simulator::column(count, [&](int i) { return eta[i] + 0.3 * noise[i]; }))
          .add_numbers("b", Simulator::column(count, [&](int i) { return noise[i] + 0.3 * draws.normal(); }))
          .add_numbers("wait",
                       Simulator::column(count, [&](int i) { return -std::exp(eta[i]) * std::log(draws.uniform()); }));
  const Model waits = fit(data, model_of("wait ~ kernel(x) + w + kernel(z)", 1, {"gamma"}));
  Values found = predicted(waits, data);
  std::ranges::transform(found, found.begin(), [](double mean) { return std::log(mean); });
  EXPECT_LT(rms_difference(found, eta), 0.1);
  const Coefficient& slope = coefficient(waits, 1, "mu", "w");
  EXPECT_NEAR(slope.std_error.value_or(0), 1 / std::sqrt(count), 0.002);
  EXPECT_NEAR(slope.estimate, 0.5, 0.05);

  const Model both = fit(data, model_of("cbind(a, b) ~ kernel(x) + w + s(z)", 1, {"mvnormal"}));
  EXPECT_TRUE(waits.summary().converged && both.summary().converged);
  EXPECT_NEAR(
      fit(data, model_of("cbind(a, b) ~ kernel(x, bandwidth = 0.1)", 1, {"mvnormal"})).effects().at(1).std_error[50],
      fit(data, model_of("b ~ kernel(x, bandwidth = 0.1)", 1)).effects().at(0).std_error[50], 1e-3);
  EXPECT_LT(rms_difference(predicted(both, data, "a.mean"), eta), 0.04);
}

TEST(KernelTerms, MistakesAreNamed) {
  const Data data = TwoLines(50).data();
  for (const auto& [terms, cause] : {std::pair{"kernel(x, w)", "one variable"},
                                     {"kernel(x, bandwidth = 0)", "above 0"},
                                     {"kernel(x, neighbours = 51)", "only 50 rows"},
                                     {"kernel(x, bandwidth = 1, neighbours = 9)", "use one"},
                                     {"kernel(x, kernel = 'box')", "epanechnikov"},
                                     {"kernel(x, degree = 2)", "local linear"},
                                     {"x + kernel(x)", "linear trend"},
                                     {"s(x) + kernel(x)", "linear trend"},
                                     {"0 + kernel(x)", "intercept"},
                                     {"w:kernel(x)", "interaction"},
                                     {"lasso(kernel(x))", "cannot stand inside"}}) {
    EXPECT_THAT(refusal([&] { fit(data, model_of(std::string("y ~ ") + terms, 1)); }), HasSubstr(cause)) << terms;
  }
  EXPECT_THAT(refusal([&] { fit(data, model_of("y ~ kernel(x)", 2), {.bootstrap = 9}); }), HasSubstr("--bootstrap"));
  EXPECT_THAT(refusal([&] { fit(data, model_of("y ~ kernel(x)", automatic_k)); }), HasSubstr("give a range"));
}

/// Three normal components whose weights, means and scales are all curves.
struct ThreeCurves : Points {
  ThreeCurves(int rows, std::uint64_t seed) {
    Simulator draws(seed);
    for (int row = 0; row < rows; ++row) {
      const double at = x.emplace_back(0.05 + 0.9 * draws.uniform());
      const double first = 0.2 / (1 + std::exp(-std::sqrt(at)));
      const std::array weights{first, at * at / 2, 1 - first - at * at / 2};
      const std::array scales{std::pow(at, 0.8), 2.5 - 3 * std::sin(at), 2 * at};
      const double pick = draws.uniform();
      const int k = pick < weights[0] ? 0 : pick < weights[0] + weights[1] ? 1 : 2;
      y.push_back(means(at)[k] + scales[k] * draws.normal());
      double density = 0;
      for (int j = 0; j < 3; ++j) {
        density += weights[j] * std::exp(-0.5 * std::pow((y.back() - means(at)[j]) / scales[j], 2)) / scales[j];
      }
      loglik += std::log(density / std::sqrt(2 * pi)) / rows;
    }
  }

  static std::array<double, 3> means(double x) {
    return {4 - 1.5 * std::sin(5 * pi * x) / std::cbrt(x), -1 + std::cos(3 * pi * x), std::pow(x, -0.3) - 3};
  }

  double loglik = 0;  ///< The true model's, for a row.
};

class UnknownCurves : public ::testing::TestWithParam<std::string> {};

TEST_P(UnknownCurves, ComeCloseToTheTruthAndKeepTheirLabels) {
  const std::string term = "~ " + GetParam() + "(x)";
  const Description description{.responses = {{"y " + term, {"normal"}, {"sigma " + term}}}, .k = 3, .gate = term};
  const ThreeCurves fresh(50'000, 9);
  const auto shortfall = [&](const Model& model) {
    return fresh.loglik - mean_of(predicted(model, fresh.data(), "log_density"));
  };
  const Model model = fit(ThreeCurves(20'000, 1).data(), description);
  EXPECT_TRUE(model.summary().converged);
  EXPECT_LT(shortfall(model), 0.03);
  EXPECT_LT(shortfall(model), shortfall(fit(ThreeCurves(2000, 2).data(), description)));

  // By descending weight, the components are the third, the second and the first.
  const Values places = Simulator::column(36, [](int i) { return 0.24 + 0.02 * i; });
  const Predictions found = model.predict(Data().add_numbers("x", places), {"parameters"});
  for (int k = 0; k < 3; ++k) {
    const Values truth = Simulator::column(36, [&](int i) { return ThreeCurves::means(places[i])[2 - k]; });
    EXPECT_LT(rms_difference(found[std::format("mu[{}]", k + 1)], truth), 0.3) << k;
  }
}

TEST_P(UnknownCurves, OfAnAdditiveClusterWeightedModelAreRecovered) {
  constexpr int count = 4000;
  const auto mean = [](int k, double x, double z) {
    return k == 0 ? 2 * std::sin(2 * x) + 0.5 * z * z : 1 + std::cos(3 * x) - 2 * std::tanh(2 * z);
  };
  Simulator draws(3);
  const auto cluster = [](int row) { return row % 3 == 0 ? 1 : 0; };
  const Values x =
      Simulator::column(count, [&](int i) { return cluster(i) == 0 ? draws.normal() : 1 + 0.5 * draws.normal(); });
  const Values z = Simulator::column(count, [&](int i) { return 0.3 * x[i] - cluster(i) + 0.8 * draws.normal(); });
  const Values y = Simulator::column(count, [&](int i) { return mean(cluster(i), x[i], z[i]) + 0.3 * draws.normal(); });
  const Data data = Data().add_numbers("x", x).add_numbers("z", z).add_numbers("y", y);
  const Model model =
      fit(data, {.responses = {{std::format("y ~ {0}(x) + {0}(z)", GetParam())}}, .covariate_density = "x + z"});
  EXPECT_TRUE(model.summary().converged);
  const Predictions found = model.predict(data, {"parameters"});
  std::array<double, 2> squares{};
  for (int i = 0; i < count; ++i) {
    squares[cluster(i)] += std::pow(found[std::format("mu[{}]", cluster(i) + 1)][i] - mean(cluster(i), x[i], z[i]), 2);
  }
  EXPECT_LT(std::sqrt(squares[0] / (count * 2 / 3.0)), 0.08);
  EXPECT_LT(std::sqrt(squares[1] / (count / 3.0)), 0.08);
}

INSTANTIATE_TEST_SUITE_P(Terms, UnknownCurves, ::testing::Values("s", "kernel"),
                         [](const auto& own) { return own.param; });

}  // namespace
}  // namespace cumix::testing
