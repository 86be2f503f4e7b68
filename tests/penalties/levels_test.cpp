#include <numeric>

#include "tests/penalties/support.hpp"

namespace cumix::testing {
namespace {

/// y = 1 + 2x + u[g] + e / 2, with u standard normal and as many rows in each level.
struct Levels {
  Levels(int levels, int each) : each(each) {
    Simulator draws;
    effects = draws.normals(levels);
    x = draws.normals(levels * each);
    y = Simulator::column(levels * each,
                          [&](int i) { return 1 + 2 * x[i] + effects[i / each] + 0.5 * draws.normal(); });
    for (int i = 0; i < levels * each; ++i) {
      g.push_back("g" + std::to_string(100'000 + i / each));
    }
  }

  [[nodiscard]] Data data() const { return Data().add_numbers("y", y).add_numbers("x", x).add_text("g", g); }

  /// Each value less the mean of its level.
  [[nodiscard]] Values within(const Values& values) const {
    return Simulator::column(static_cast<int>(values.size()),
                             [&](int i) { return values[i] - mean_of(std::span(values).subspan(i - i % each, each)); });
  }

  int each;
  Values effects;
  Values x;
  Values y;
  std::vector<std::string> g;
};

double dot(const Values& left, const Values& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

TEST(LargeFactors, GiveTheWithinEstimatorAndItsError) {
  const Levels rows(10'000, 4);
  const Model model = fit(rows.data(), model_of("y ~ x + g", 1));
  const Values x = rows.within(rows.x);
  const Values y = rows.within(rows.y);
  const double slope = dot(x, y) / dot(x, x);
  const double variance = (dot(y, y) - slope * dot(x, y)) / 40'000;
  EXPECT_TRUE(model.summary().converged);
  EXPECT_EQ(model.summary().df, 10'002);
  EXPECT_NEAR(model.summary().loglik, -20'000 * (1 + std::log(2 * std::numbers::pi * variance)), 1e-5);
  EXPECT_NEAR(coefficient(model, 1, "mu", "x").estimate, slope, 1e-6);
  EXPECT_NEAR(coefficient(model, 1, "mu", "x").std_error.value_or(0), std::sqrt(variance / dot(x, x)), 1e-6);
  EXPECT_EQ(predicted(saved_and_loaded(model), rows.data()), predicted(model, rows.data()));
  EXPECT_THAT(refusal([&] { (void)model.predict(Data().add_numbers("x", {0}).add_text("g", {"other"})); }),
              ::testing::HasSubstr("other"));
}

// With equal levels, the variances have closed forms in the mean squares between and within them. 60 levels are
// columns, and 3,000 are indexed.
TEST(RandomIntercepts, AgreeWithTheAnalysisOfVariance) {
  for (const int levels : {60, 3000}) {
    Levels rows(levels, 5);
    std::ranges::transform(rows.y, rows.x, rows.y.begin(), [](double y, double x) { return y - 2 * x; });
    const Values within = rows.within(rows.y);
    const double grand = mean_of(rows.y);
    const Values between = Simulator::column(5 * levels, [&](int i) { return rows.y[i] - within[i] - grand; });
    const double noise = dot(within, within) / (4 * levels);
    const double spread = (dot(between, between) / (levels - 1) - noise) / 5;

    const Model model = saved_and_loaded(fit(rows.data(), model_of("y ~ ri(g)", 1)));
    EXPECT_NEAR(std::exp(2 * coefficient(model, 1, "sigma", "(Intercept)").estimate), noise, 0.01 * noise);
    EXPECT_NEAR(model.summary().penalties.at(0).sd.value_or(0), std::sqrt(spread), 0.005);
    EXPECT_NEAR(coefficient(model, 1, "mu", "(Intercept)").std_error.value_or(0),
                std::sqrt((spread + noise / 5) / levels), 1e-3);
    const Values at = predicted(model, Data().add_text("g", {rows.g[0], "never seen"}));
    EXPECT_NEAR(at[0], grand + between[0] * spread / (spread + noise / 5), 2e-3);
    EXPECT_NEAR(at[1], grand, 1e-4);
  }
}

TEST(RandomIntercepts, EveryKindOfErrorCountsTheirVariance) {
  const Data data = Levels(40, 20).data();
  const auto error = [&](const Options& options) {
    return fit(data, model_of("y ~ x + ri(g)", 1), options).summary().coefficients[0].std_error.value_or(0);
  };
  EXPECT_NEAR(error({.errors = "sandwich"}), error({}), 0.01);
  EXPECT_NEAR(error({.bootstrap = 200}), error({}), 0.03);
}

TEST(RandomIntercepts, InTheGateAreTheSameIndexedOrAsColumns) {
  Levels rows(120, 20);
  Simulator draws(2);
  for (std::size_t i = 0; i < rows.y.size(); ++i) {
    rows.y[i] = draws.normal() + (draws.uniform() < 1 / (1 + std::exp(1.5 * rows.effects[i / 20])) ? 8 : 0);
  }
  Description description = model_of("y ~ 1", 2);
  description.gate = "~ ri(g)";
  const Summary indexed = fit(rows.data(), description, {.starts = 2}).summary();
  const Summary columns = fit(rows.data(), description, {.starts = 2, .standard_errors = true}).summary();
  EXPECT_NEAR(indexed.df, columns.df, 1);
  for (const PenalisedFit& logit : indexed.penalties) {
    EXPECT_NEAR(logit.sd.value_or(0), columns.penalties.at(0).sd.value_or(0), 0.02);
  }
}

TEST(RandomIntercepts, IdentifiersThatNumbersWouldMergeAreRefused) {
  const Data data = Data().add_numbers("y", {1, 2, 4, 3}).add_numbers("g", {1e17, 1e17, 2e17, 2e17});
  EXPECT_THAT(refusal([&] { fit(data, model_of("y ~ ri(g)", 1)); }), ::testing::HasSubstr("too many digits"));
}

TEST(RandomIntercepts, InEachComponentOfAMixture) {
  Levels rows(400, 20);
  Simulator draws(2);
  for (std::size_t i = 0; i < rows.y.size(); ++i) {
    rows.y[i] = draws.uniform() < 0.6 ? rows.y[i] : 9 - rows.x[i] + 0.5 * draws.normal();
  }
  const Model model = fit(rows.data(), model_of("y ~ x + ri(g)", 2));
  EXPECT_TRUE(model.summary().converged);
  EXPECT_NEAR(model.summary().penalties.at(0).sd.value_or(0), 1, 0.1);
  EXPECT_LT(model.summary().penalties.at(1).sd.value_or(1), 0.08);
  EXPECT_NEAR(coefficient(model, 1, "mu", "x").estimate, 2, 0.03);
  EXPECT_NEAR(coefficient(model, 1, "sigma", "(Intercept)").estimate, std::log(0.5), 0.04);
  EXPECT_LT(rms_difference(model.effects().at(0).estimate, rows.effects), 0.2);
}

}  // namespace
}  // namespace cumix::testing
