// Models and data that mean the same give the same fit.

#include <gmock/gmock.h>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

TEST(Equivalence, IntegerWeightsAreCopies) {
  const TwoLines lines(200);
  const std::vector<double> counts = Simulator::column(200, [](int i) { return i % 4; });
  TwoLines copies(0);
  for (int i = 0; i < 200; ++i) {
    copies.x.insert(copies.x.end(), i % 4, lines.x[i]);
    copies.w.insert(copies.w.end(), i % 4, lines.w[i]);
    copies.y.insert(copies.y.end(), i % 4, lines.y[i]);
  }
  Description description = model_of("y ~ x", 2);
  description.gate = "~ w";
  const Summary expected = fit(copies.data(), description).summary();
  description.weights = "n";
  const Summary found = fit(lines.data().add_numbers("n", counts), description).summary();
  EXPECT_NEAR(found.loglik, expected.loglik, 1e-7);
  EXPECT_NEAR(found.bic, expected.bic, 1e-6);
  EXPECT_NEAR(found.icl, expected.icl, 1e-5);
  for (std::size_t i = 0; i < found.coefficients.size(); ++i) {
    EXPECT_NEAR(found.coefficients[i].estimate, expected.coefficients[i].estimate, 1e-6);
    EXPECT_NEAR(found.coefficients[i].std_error.value_or(0), expected.coefficients[i].std_error.value_or(1), 1e-6);
  }
}

TEST(Equivalence, TheScaleOfTheWeightsChangesNoEstimate) {
  const TwoLines lines(200);
  const Model plain = fit(lines.data(), model_of("y ~ x", 2));
  for (const double weight : {1e-9, 1e9}) {
    Description description = model_of("y ~ x", 2);
    description.weights = "n";
    const Model model = fit(lines.data().add_numbers("n", std::vector(200, weight)), description);
    EXPECT_TRUE(model.summary().converged);
    EXPECT_NEAR(model.summary().loglik / weight, plain.summary().loglik, 1e-6);
    EXPECT_NEAR(coefficient(model, 2, "mu", "x").std_error.value_or(0) * std::sqrt(weight),
                coefficient(plain, 2, "mu", "x").std_error.value_or(1), 1e-6);
  }
}

TEST(Equivalence, ShiftsAndUnitsMoveOnlyWhatTheyShould) {
  TwoLines lines(300);
  const Model plain = fit(lines.data(), model_of("y ~ x", 2));
  for (int i = 0; i < 300; ++i) {
    lines.x[i] = 1.7e9 + 100 * lines.x[i];
    lines.y[i] *= 1e-30;
  }
  const Model moved = fit(lines.data(), model_of("y ~ x", 2));
  EXPECT_NEAR(moved.summary().loglik, plain.summary().loglik + 300 * std::log(1e30), 1e-5);
  EXPECT_NEAR(coefficient(moved, 1, "mu", "x").estimate * 1e32, coefficient(plain, 1, "mu", "x").estimate, 1e-6);
  EXPECT_NEAR(coefficient(moved, 1, "mu", "x").std_error.value_or(0) * 1e32,
              coefficient(plain, 1, "mu", "x").std_error.value_or(1), 1e-6);
}

TEST(Equivalence, LevelsCanTakeThePlaceOfTheIntercept) {
  TwoLines lines(300);
  std::vector<std::string> level(300);
  for (int i = 0; i < 300; ++i) {
    level[i] = std::string(1, static_cast<char>('a' + i % 3));
    lines.w[i] = 1.7e9 + 100 * lines.w[i];
  }
  const Data data = lines.data().add_text("g", level);
  const Model with = fit(data, model_of("y ~ w + g + x", 2));
  const Model without = fit(data, model_of("y ~ 0 + w + g + x", 2));
  EXPECT_NEAR(without.summary().loglik, with.summary().loglik, 1e-7);
  const Coefficient& intercept = coefficient(with, 2, "mu", "(Intercept)");
  EXPECT_NEAR(coefficient(without, 2, "mu", "ga").estimate / intercept.estimate, 1, 1e-5);
  EXPECT_NEAR(coefficient(without, 2, "mu", "ga").std_error.value_or(0) / intercept.std_error.value_or(1), 1, 1e-5);
  EXPECT_NEAR(without.predict(data)["mean"][7], with.predict(data)["mean"][7], 1e-6);
}

TEST(Equivalence, ALineThroughTheOriginHasItsClosedForm) {
  TwoLines lines(100);
  double xy = 0;
  double xx = 0;
  for (int i = 0; i < 100; ++i) {
    lines.x[i] += 5;
    xy += lines.x[i] * (lines.y[i] - lines.w[i]);
    xx += lines.x[i] * lines.x[i];
  }
  const Model model = fit(lines.data(), model_of("y ~ 0 + x + offset(w)", 1));
  const double sigma = std::exp(coefficient(model, 1, "sigma", "(Intercept)").estimate);
  EXPECT_NEAR(coefficient(model, 1, "mu", "x").estimate, xy / xx, 1e-10);
  EXPECT_NEAR(coefficient(model, 1, "mu", "x").std_error.value_or(0), sigma / std::sqrt(xx), 1e-9);
  EXPECT_NEAR(model.predict(lines.data())["mean"][3], xy / xx * lines.x[3] + lines.w[3], 1e-9);
  EXPECT_EQ(model.summary().df, 2);
}

TEST(Equivalence, AnOffsetOnAColumnShiftsItsSlope) {
  const Data data = TwoLines(400).data();
  Description plain = model_of("y ~ x", 2, {"normal"}, {"sigma ~ x"});
  plain.gate = "~ w";
  Description offset = model_of("y ~ x + offset(3 * x)", 2, {"normal"}, {"sigma ~ x + offset(x / 4 + 1)"});
  offset.gate = "~ w";
  const Model a = fit(data, plain);
  const Model b = fit(data, offset);
  EXPECT_NEAR(b.summary().loglik, a.summary().loglik, 1e-7);
  EXPECT_NEAR(coefficient(b, 2, "mu", "x").estimate + 3, coefficient(a, 2, "mu", "x").estimate, 1e-6);
  EXPECT_NEAR(coefficient(b, 2, "sigma", "x").estimate + 0.25, coefficient(a, 2, "sigma", "x").estimate, 1e-6);
  offset.gate = "~ w + offset(w)";
  EXPECT_NEAR(fit(data, offset).summary().loglik, a.summary().loglik, 1e-7);
}

TEST(Equivalence, AliasedColumnsAndMissingRowsAreLeftOutAndReported) {
  TwoLines lines(200);
  const Model plain = fit(lines.data(), model_of("y ~ x + w", 2));
  lines.x.insert(lines.x.end(), {NAN, 1});
  lines.w.insert(lines.w.end(), {1, 1});
  lines.y.insert(lines.y.end(), {1, NAN});
  const Summary found = fit(lines.data(), model_of("y ~ x + w + I(x + w)", 2)).summary();
  EXPECT_EQ(found.n, 200);
  EXPECT_EQ(found.dropped_rows, 2);
  EXPECT_EQ(found.df, plain.summary().df);
  EXPECT_NEAR(found.loglik, plain.summary().loglik, 1e-8);
  EXPECT_THAT(found.warnings, Contains(HasSubstr("I(x + w)")));
}

TEST(Equivalence, TwoOutcomesInAnyForm) {
  const TwoLines lines(200);
  std::vector<std::string> words;
  words.reserve(lines.y.size());
  for (const double y : lines.y) {
    words.emplace_back(y > 0 ? "yes" : "no");
  }
  const Data data = lines.data().add_text("word", words);
  const double expected = fit(data, model_of("word ~ x", 1, {"bernoulli"})).summary().loglik;
  EXPECT_LT(expected, -50);
  for (const char* formula : {"word ~ x", "I(y > 0) ~ x", "cbind(as.numeric(y > 0), as.numeric(y <= 0)) ~ x"}) {
    EXPECT_NEAR(fit(data, model_of(formula, 1, {"binomial"})).summary().loglik, expected, 1e-9) << formula;
  }
}

}  // namespace
}  // namespace cumix::testing
