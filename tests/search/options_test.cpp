// Other solvers, given starts, known components and the choice of k.

#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

TEST(Trace, EmNeverFallsAndAccelerationShortensIt) {
  const auto trace = [](const char* solver) {
    return fit(data_set("cps1985"), model_of("wage ~ education", 2), {.solver = solver, .starts = 1, .trace = true})
        .summary();
  };
  const Summary accelerated = trace("em");
  const Summary plain = trace("plain_em");
  for (const Summary* summary : {&accelerated, &plain}) {
    EXPECT_EQ(summary->trace.size(), summary->search.iterations + 1);
    EXPECT_NEAR(summary->trace.back().loglik, plain.loglik, 1e-6);
    for (std::size_t i = 1; i < summary->trace.size(); ++i) {
      EXPECT_GE(summary->trace[i].loglik, summary->trace[i - 1].loglik - 1e-9);
    }
  }
  EXPECT_LT(2 * accelerated.trace.size(), plain.trace.size());
}

TEST(Cem, EachComponentIsTheFitOfItsOwnCluster) {
  const TwoLines lines(400);
  const Model model = fit(lines.data(), model_of("y ~ x", 2), {.solver = "cem"});
  const Predictions labels = model.predict(lines.data(), {"cluster"});
  Description own = model_of("y ~ x", 1);
  own.weights = "own";
  const Model alone = fit(
      lines.data().add_numbers("own", Simulator::column(400, [&](int i) { return labels["cluster"][i] - 1; })), own);
  EXPECT_NEAR(coefficient(model, 2, "mu", "x").estimate, coefficient(alone, 1, "mu", "x").estimate, 1e-4);
  EXPECT_NEAR(coefficient(model, 2, "sigma", "(Intercept)").estimate,
              coefficient(alone, 1, "sigma", "(Intercept)").estimate, 1e-4);
  EXPECT_NEAR(model.summary().mixing_weights[1], static_cast<double>(alone.summary().n) / 400, 1e-4);
}

TEST(Sem, ReturnsItsBestIterateWhichIsNearTheMaximum) {
  const Data data = TwoLines(400).data();
  const Summary summary = fit(data, model_of("y ~ x", 2), {.solver = "sem", .trace = true}).summary();
  EXPECT_NEAR(summary.loglik, std::ranges::max(summary.trace, {}, &TraceEntry::loglik).loglik, 1e-8);
  EXPECT_FALSE(std::ranges::is_sorted(summary.trace, {}, &TraceEntry::loglik));
  const double gap = fit(data, model_of("y ~ x", 2)).summary().loglik - summary.loglik;
  EXPECT_GT(gap, 0);
  EXPECT_LT(gap, 0.2);
}

/// Three clusters, so that two components have two maxima: one for each way of merging neighbours.
struct ThreeClusters {
  Simulator draws;
  std::vector<double> y = Simulator::column(300, [&](int i) {
    return 0.5 * draws.normal() + (i % 3 == 0 ? 0 : i % 3 == 1 ? 10 : 23);
  });

  [[nodiscard]] Data data() const {
    const std::vector<double> left = Simulator::column(300, [](int i) { return i % 3 == 0 ? 0.95 : 0.0; });
    return Data()
        .add_numbers("y", y)
        .add_numbers("label", Simulator::column(300, [](int i) { return i % 3 == 0 ? 2 : 1; }))
        .add_numbers("a", left)
        .add_numbers("b", Simulator::column(300, [&](int i) { return 1 - left[i]; }));
  }
};

TEST(Starts, AGivenStartLeadsToItsOwnMaximum) {
  const Data data = ThreeClusters().data();
  const Description description = model_of("y ~ 1", 2);
  const auto smaller_mean = [](const Model& model) { return coefficient(model, 2, "mu", "(Intercept)").estimate; };
  EXPECT_NEAR(smaller_mean(fit(data, description)), 23, 0.2);
  const Model labelled = fit(data, description, {.start_labels = "label"});
  EXPECT_NEAR(smaller_mean(labelled), 0, 0.2);
  EXPECT_EQ(labelled.summary().search.starts, 1);
  EXPECT_NEAR(fit(data, description, {.start_posteriors = {"a", "b"}}).summary().loglik, labelled.summary().loglik,
              1e-7);
  EXPECT_NEAR(smaller_mean(fit(data, description, {.starts = 20, .start_labels = "label"})), 23, 0.2);

  const auto path = std::filesystem::path(::testing::TempDir()) / ("cumix-start-" + std::to_string(getpid()) + ".json");
  labelled.save(path);
  const Summary resumed = fit(data, description, {.start_model = path}).summary();
  EXPECT_NEAR(resumed.loglik, labelled.summary().loglik, 1e-7);
  EXPECT_LE(resumed.search.iterations, 2);
  EXPECT_THAT(refusal([&] { fit(data, model_of("y ~ 1", 3), {.start_model = path}); }), HasSubstr("has 2 components"));
  std::filesystem::remove(path);
}

TEST(Known, AllRowsKnownIsSeparateFitsAndAFewFixTheNumbering) {
  const ThreeClusters clusters;
  const Model all = fit(clusters.data(), {.responses = {{"y ~ 1"}}, .known = "label"});
  double sum = 0;
  for (int i = 0; i < 300; i += 3) {
    sum += clusters.y[i];
  }
  EXPECT_NEAR(coefficient(all, 2, "mu", "(Intercept)").estimate, sum / 100, 1e-9);
  EXPECT_NEAR(all.summary().icl, all.summary().bic, 1e-9);

  std::vector<std::string> few(300);
  few[0] = "c";
  few[1] = "a";
  few[2] = "b";
  const Model some = fit(clusters.data().add_text("few", few), {.responses = {{"y ~ 1"}}, .k = 3, .known = "few"});
  EXPECT_EQ(some.summary().n, 300);
  EXPECT_NEAR(coefficient(some, 1, "mu", "(Intercept)").estimate, 10, 0.2);
  EXPECT_NEAR(coefficient(some, 3, "mu", "(Intercept)").estimate, 0, 0.2);
}

TEST(MinimumWeight, RemovesComponentsOnlyIfAskedAndSaysSo) {
  const Summary summary = fit(data_set("galaxies"), model_of("velocity ~ 1", 3), {.min_weight = 0.05}).summary();
  EXPECT_EQ(summary.k, 2);
  EXPECT_EQ(summary.df, 5);
  EXPECT_GE(std::ranges::min(summary.mixing_weights), 0.05);
  EXPECT_THAT(summary.warnings, Contains(HasSubstr("removed component 3 of 3")));
}

TEST(Selection, EveryCriterionFindsWellSeparatedClusters) {
  for (const char* criterion : {"bic", "icl", "cv"}) {
    const Summary summary =
        fit(ThreeClusters().data(), {.responses = {{"y ~ 1"}}, .k = 1, .k_max = 3}, {.criterion = criterion}).summary();
    EXPECT_EQ(summary.k, 3) << criterion;
    EXPECT_TRUE(std::ranges::is_sorted(summary.selection, {}, &SelectionRow::loglik));
  }
  const Data ratings = Data().add_numbers("y", Simulator::column(90, [](int i) { return i % 3; }));
  const Summary summary = fit(ratings, {.responses = {{"y ~ 1"}}, .k = 1, .k_max = 2}).summary();
  EXPECT_EQ(summary.k, 1);
  EXPECT_TRUE(std::isnan(summary.selection[1].loglik));
}

TEST(Selection, CrossValidationIsNotFooledByChanceOrByWeights) {
  int ones = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    Simulator draws(seed);
    const Data noise = Data().add_numbers("x", draws.normals(200)).add_numbers("y", draws.normals(200));
    ones += fit(noise, {.responses = {{"y ~ x"}}, .k = 1, .k_max = 3}, {.criterion = "cv"}).summary().k == 1 ? 1 : 0;
  }
  EXPECT_GE(ones, 8);
  const Data table =
      Data().add_numbers("y", {0, 1, 2, 3, 6, 7, 8, 9, 10}).add_numbers("n", {300, 300, 150, 50, 60, 70, 70, 60, 50.5});
  EXPECT_EQ(fit(table, {.responses = {{"y ~ 1", {"poisson"}}}, .k = 1, .weights = "n", .k_max = 2}, {.criterion = "cv"})
                .summary()
                .k,
            2);
}

TEST(Selection, AScaleWithItsOwnSlopeCanStillCollapse) {
  EXPECT_EQ(
      fit(data_set("npreg"), {.responses = {{"yn ~ x + I(x^2)", {"normal"}, {"sigma ~ shared(1) + x"}}}, .k_max = 4})
          .summary()
          .k,
      2);
}

TEST(Selection, AsManyFoldsAsRowsLeavesOneOut) {
  const std::vector<double> y = Simulator().normals(30);
  const double total = std::accumulate(y.begin(), y.end(), 0.0);
  const double squares = std::inner_product(y.begin(), y.end(), y.begin(), 0.0);
  double expected = 0;
  for (const double left_out : y) {
    const double mean = (total - left_out) / 29;
    const double variance = (squares - left_out * left_out) / 29 - mean * mean;
    expected -= 0.5 * (std::log(2 * std::numbers::pi * variance) + std::pow(left_out - mean, 2) / variance);
  }
  const Summary summary =
      fit(Data().add_numbers("y", y), model_of("y ~ 1", 1), {.criterion = "cv", .folds = 30}).summary();
  EXPECT_NEAR(summary.selection.at(0).cv_loglik.value_or(0), expected, 0.01);
}

}  // namespace
}  // namespace cumix::testing
