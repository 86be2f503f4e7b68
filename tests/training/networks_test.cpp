// Models with networks, through the public API.

#include <gmock/gmock.h>

#include <numeric>

#include <cstring>
#include "tests/api/columns.hpp"

namespace cumix::testing {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;

Description density_network(int k, const std::string& network = "body=16,8") {
  return {.responses = {{"y ~ body(x, w)", {"normal"}, {"sigma ~ body(w, x)"}}},
          .k = k,
          .gate = "~ body(x, w)",
          .networks = {network}};
}

double sum_of(std::span<const double> values) { return std::reduce(values.begin(), values.end()); }

/// With a term for each way in which a network meets the rest of a model.
std::vector<Description> assorted_networks() {
  const std::vector<std::string> one{"f=4,3,activation=tanh"};
  const auto vector = [&](const char* family, const char* covariance, std::vector<std::string> params = {}) {
    return Description{.responses = {{"cbind(y, cost) ~ of_id + f(w)", {family}, std::move(params), {}, covariance}},
                       .gate = "~ f(w)",
                       .networks = one};
  };
  return {{.responses = {{"y ~ shared(x) + f(x, kind) + offset(w)", {"normal", "student_t"}, {"sigma[1] ~ g(w)"}}},
           .networks = {one[0], "g=3,bias=false,activation=softplus"}},
          {.responses = {{"cost ~ 0 + f(w, x:w)", {"gamma"}}},
           .k = 1,
           .gate = "~ f(w, x:w)",
           .inflate = {0},
           .networks = one},
          {.responses = {{"count ~ f(w) + factor(many)", {"poisson"}}},
           .gate = "~ g(of_id)",
           .weights = "of_id",
           .group = "id",
           .networks = {one[0], "g=2,activation=gelu"}},
          {.responses = {{"kind ~ f(w, y)", {"multinomial"}}}, .k = 1, .networks = one},
          vector("mvnormal", "spherical", {"sigma ~ f(w)"}),
          vector("mvnormal", "diagonal", {"sigma ~ f(w)"}),
          vector("mvnormal", "full"),
          vector("mvt", "tied")};
}

TEST(Networks, GradientsAgreeWithFiniteDifferences) {
  const Assorted rows(150);
  for (const Description& description : assorted_networks()) {
    const Objective objective(rows.data(), description);
    std::vector<double> theta = objective.start();
    Simulator draws;
    for (std::size_t i = 0; i < theta.size(); ++i) {
      theta[i] +=
          objective.names()[i].starts_with("f[") || objective.names()[i].starts_with("g[") ? 0.1 * draws.normal() : 0;
    }
    const GradientCheck check = check_gradient(objective, theta);
    EXPECT_TRUE(check.passed()) << description.responses[0].formula << ": " << objective.names()[check.worst];
  }
}

TEST(Networks, AFitItsFileAndItsEnsemblePredictTheRowsAsTheySummedThem) {
  const Assorted rows(400);
  for (const Description& description : assorted_networks()) {
    for (const int members : {1, 2}) {
      SCOPED_TRACE(description.responses[0].formula + " " + description.responses[0].covariance +
                   std::to_string(members));
      Options options{{.precision = "double"}};
      options.epochs = 5;
      options.ensemble = members;
      const Model trained = fit(rows.data(), description, options);
      const Model read = Model::deserialise(trained.serialise());
      EXPECT_EQ(read.serialise(), trained.serialise());
      EXPECT_EQ(read.summary_text(), trained.summary_text());
      std::vector<double> densities = read.predict(rows.data(), {"log_density"}).values;
      std::erase_if(densities, [](double value) { return std::isnan(value); });
      if (description.group.empty()) {
        EXPECT_NEAR(sum_of(densities), trained.summary().loglik, 1e-7);
      }
      const Data covariates = rows.data();
      EXPECT_EQ(read.simulate(&covariates).rows, 400);
    }
  }
}

TEST(Networks, DefaultsComeCloseToTheTruthAndReportNothingMeaningless) {
  const Model model = fit(TwoLines(4000).data(), density_network(2, "body=32,32"));
  const Model exact = fit(TwoLines(4000).data(), {.responses = {{"y ~ x"}}, .gate = "~ w"});
  const Data fresh = TwoLines(10'000, 2).data();
  EXPECT_NEAR(sum_of(model.predict(fresh, {"log_density"}).values) / 1e4,
              sum_of(exact.predict(fresh, {"log_density"}).values) / 1e4, 0.04);
  const Summary& summary = model.summary();
  EXPECT_TRUE(summary.converged);
  EXPECT_EQ(summary.search.solver, "adam");
  EXPECT_EQ(summary.precision, "single");
  EXPECT_GT(summary.search.training.value().held_out_rows, 0);
  EXPECT_TRUE(std::isnan(summary.df) && std::isnan(summary.aic) && std::isnan(summary.bic) && std::isnan(summary.icl));
  EXPECT_TRUE(
      std::ranges::none_of(summary.coefficients, [](const Coefficient& own) { return own.std_error.has_value(); }));
  EXPECT_EQ(summary.networks.at(0).weights, 32 * 3 + 32 * 33 + 5 * 32);
  EXPECT_THAT(model.summary_text(), Not(AnyOf(HasSubstr("BIC"), HasSubstr("nan"), HasSubstr("std. error"))));

  Data points = Data().add_numbers("x", {-1, 2}).add_numbers("w", {0.5, -1});
  points.add_numbers("y", model.predict(points, {"quantile:0.8"}).values);
  EXPECT_THAT(std::vector<double>(model.predict(points, {"cdf"}).values), Each(::testing::DoubleNear(0.8, 1e-9)));
  const std::vector<double> modes = model.predict(points, {"mode"}).values;
  EXPECT_NEAR(modes[0], -1, 0.3);
}

TEST(Networks, AStructuredTermKeepsItsMeaningBesideOne) {
  constexpr int rows = 6000;
  Simulator draws;
  const std::vector<double> x = draws.normals(rows);
  const auto z = Simulator::column(rows, [&](int i) { return 0.5 * x[i] * x[i] + draws.normal(); });
  const auto y = Simulator::column(
      rows, [&](int i) { return 1 + 2 * x[i] - z[i] + 3 * std::cos(2 * x[i]) + 0.3 * draws.normal(); });
  const Model model = fit(Data().add_numbers("x", x).add_numbers("z", z).add_numbers("y", y),
                          {.responses = {{"y ~ x + z + body(x)"}}, .k = 1, .networks = {"body=32,32"}});
  EXPECT_NEAR(coefficient(model, 1, "mu", "x").estimate, 2, 0.1);
  EXPECT_NEAR(coefficient(model, 1, "mu", "z").estimate, -1, 0.03);

  Data without_z = Data().add_numbers("x", x).add_numbers("z", std::vector<double>(rows));
  without_z.add_numbers("y", model.predict(without_z).values);
  const Model line = fit(without_z, model_of("y ~ x", 1));
  for (const char* term : {"(Intercept)", "x"}) {
    EXPECT_NEAR(coefficient(model, 1, "mu", term).estimate, coefficient(line, 1, "mu", term).estimate, 1e-4);
  }
}

TEST(Networks, AnEnsembleGivesEachMemberAnEqualShare) {
  const Assorted rows(500);
  const Description description = assorted_networks()[1];
  Options options;
  const Model first = fit(rows.data(), description, options);
  options.ensemble = 3;
  const Model all = fit(rows.data(), description, options);
  EXPECT_EQ(all.summary().k, 3);
  const Data point = Data().add_numbers("x", {2}).add_numbers("w", {0.3}).add_numbers("cost", {0});
  const Predictions alone = first.predict(point, {"gate", "component_mean"});
  const Predictions pooled = all.predict(point, {"gate", "component_mean", "mean", "cdf", "log_density", "mode"});
  EXPECT_NEAR(pooled["component_mean[1]"][0], alone["component_mean[1]"][0], 1e-12);
  EXPECT_NE(pooled["component_mean[2]"][0], alone["component_mean[1]"][0]);
  EXPECT_NEAR(3 * pooled["gate[4]"][0], alone["gate[2]"][0], 1e-12);
  double mean = 0;
  double zeros = 0;
  for (int member = 0; member < 3; ++member) {
    EXPECT_NEAR(pooled.values[member] + pooled.values[3 + member], 1.0 / 3, 1e-12);
    mean += pooled.values[member] * pooled.values[6 + member];
    zeros += pooled.values[3 + member];
  }
  EXPECT_NEAR(pooled["mean"][0], mean, 1e-12);
  EXPECT_NEAR(pooled["cdf"][0], zeros, 1e-12);
  EXPECT_NEAR(pooled["log_density"][0], std::log(zeros), 1e-12);
}

TEST(Networks, UnitsAndThreadsDoNotChangeTheFit) {
  TwoLines lines(3000);
  Options options{{.threads = 1, .precision = "double"}};
  options.epochs = 3;
  const Description description = density_network(2, "body=64,64,dropout=0.1");
  const double plain = fit(lines.data(), description, options).summary().loglik;
  options.threads = 3;
  EXPECT_EQ(fit(lines.data(), description, options).summary().loglik, plain);
  Description heavy = description;
  heavy.weights = "heavy";
  Options single = options;
  single.precision = "single";
  EXPECT_NEAR(fit(lines.data().add_numbers("heavy", std::vector(3000, 1e20)), heavy, single).summary().loglik / 1e20,
              plain, 30);
  std::ranges::for_each(lines.x, [](double& x) { x = 1.7e9 + 3600 * x; });
  std::ranges::for_each(lines.y, [](double& y) { y *= 1e-9; });
  EXPECT_NEAR(fit(lines.data(), description, options).summary().loglik, plain + 3000 * std::log(1e9), 1e-3);
}

TEST(Networks, TrainingNeverEndsInNaN) {
  for (const double rate : {1e-3, 1.0, 1e6}) {
    for (const double wild : {0.0, 1e7}) {
      TwoLines lines(300);
      lines.y[3] += wild;
      lines.x[8] += wild;
      const Model model = fit(lines.data(), density_network(3), {.learning_rate = rate});
      EXPECT_TRUE(std::isfinite(model.summary().loglik)) << rate << " " << wild;
      EXPECT_TRUE(std::isfinite(sum_of(model.predict(TwoLines(300).data(), {"mean", "sd", "log_density"}).values)));
    }
  }
}

TEST(Networks, DropoutByDefaultGivesWayToDataWithoutNoise) {
  const TwoLines lines(400);
  const auto fitted = [&](const std::vector<double>& y) {
    return fit(Data().add_numbers("x", lines.x).add_numbers("w", lines.w).add_numbers("y", y), density_network(1))
        .summary();
  };
  EXPECT_GT(fitted(lines.y).networks[0].dropout, 0);
  EXPECT_EQ(fitted(lines.x).networks[0].dropout, 0);
  EXPECT_THAT(refusal<NoFitError>([&] { fitted(std::vector<double>(400, 3)); }), HasSubstr("one value"));
}

TEST(Networks, ANarrowClusterKeepsItsComponent) {
  TwoLines lines(1000);
  for (std::size_t i = 0; i < lines.y.size(); ++i) {
    lines.y[i] = i % 2 == 0 ? 1e-4 * lines.y[i] : 5 + lines.x[i] + lines.w[i] * lines.w[i];
  }
  EXPECT_NEAR(fit(lines.data(), density_network(2)).summary().mixing_weights[1], 0.5, 0.05);
}

TEST(Networks, PenalisedTermsGetTheirStrengthsBesideOne) {
  constexpr int rows = 1200;
  Simulator draws;
  const std::vector<double> x = draws.normals(rows);
  const std::vector<double> z = draws.normals(rows);
  const std::vector<double> effects = draws.normals(120);
  const auto g = Simulator::column(rows, [](int i) { return i % 120; });
  const auto y = Simulator::column(
      rows, [&](int i) { return effects[i % 120] + std::sin(2 * z[i]) + std::fabs(x[i]) + 0.3 * draws.normal(); });
  const Model model = fit(Data().add_numbers("x", x).add_numbers("z", z).add_numbers("g", g).add_numbers("y", y),
                          {.responses = {{"y ~ ri(g) + s(z) + body(x)"}}, .k = 1, .networks = {"body=16"}});
  EXPECT_NEAR(model.summary().penalties.at(0).sd.value_or(0), 1, 0.2);
  EXPECT_NEAR(coefficient(model, 1, "sigma", "(Intercept)").estimate, std::log(0.3), 0.15);
  EXPECT_EQ(Model::deserialise(model.serialise()).effects().size(), 2);
}

TEST(Networks, ARangeOfKIsDecidedByTheHeldOutRows) {
  Description description = density_network(1);
  description.k_max = 2;
  const Summary summary = fit(TwoLines(1500).data(), description).summary();
  EXPECT_EQ(summary.k, 2);
  EXPECT_EQ(summary.criterion, "held_out");
  EXPECT_GT(summary.selection.at(1).cv_loglik.value(), summary.selection.at(0).cv_loglik.value());
}

TEST(Networks, TrainingGoesOnFromASavedModelOnOtherRows) {
  const std::filesystem::path path = std::filesystem::path(::testing::TempDir()) / "cumix_network_start.json";
  const Model saved = fit(TwoLines(800).data(), density_network(2));
  saved.save(path);
  const Data other = TwoLines(100, 2).data();
  const Model resumed = fit(other, density_network(2), {.start_model = path, .epochs = 1, .learning_rate = 1e-12});
  EXPECT_NEAR(resumed.summary().loglik, sum_of(saved.predict(other, {"log_density"}).values), 1e-3);
  EXPECT_THAT(refusal([&] { fit(other, density_network(2, "body=5"), {.start_model = path}); }),
              HasSubstr("other terms or networks"));
  std::filesystem::remove(path);
}

TEST(Networks, MistakesAreNamed) {
  const Data data = TwoLines(50).data();
  const auto message = [&](const char* formula, const char* network, const Options& options = {}) {
    return refusal([&] { fit(data, {.responses = {{formula}}, .gate = "~ body(x)", .networks = {network}}, options); });
  };
  for (const auto& [network, cause] : {std::pair{"body", "expected a name and hidden widths"},
                                       {"body=8,,4", "expected a name and hidden widths"},
                                       {"body=0", "from 1 to 4096 units"},
                                       {"body=4096,4096", "5000000 weights"},
                                       {"body=4,activation=elu", "relu, tanh, gelu or softplus"},
                                       {"body=4,dropuot=0.1", "did you mean 'dropout'"},
                                       {"body=4,dropout=1", "under 1"},
                                       {"body=4,decay=much", "from 0 up"},
                                       {"log=4", "is a function"},
                                       {"bodyy=4", "did you mean 'bodyy'"}}) {
    EXPECT_THAT(message("y ~ x", network), HasSubstr(cause));
  }
  for (const auto& [formula, cause] : {std::pair{"y ~ body(w)", "other inputs elsewhere"},
                                       {"y ~ w:body(x)", "interaction"},
                                       {"y ~ log(body(x))", "term of its own"},
                                       {"y ~ shared(body(x))", "inside shared"},
                                       {"y ~ lasso(body(x))", "inside lasso"},
                                       {"y ~ body(body(x))", "plain terms"},
                                       {"y ~ body(x, dropout = 0.1)", "go in --network"},
                                       {"y ~ body(1)", "needs inputs"}}) {
    EXPECT_THAT(message(formula, "body=4"), HasSubstr(cause));
  }
  EXPECT_THAT(message("y ~ x", "body=4", {.solver = "em"}), HasSubstr("cannot train a network"));
  EXPECT_THAT(message("y ~ x", "body=4", {.bootstrap = 10}), HasSubstr("--ensemble"));
  EXPECT_THAT(refusal([&] { fit(data, {.responses = {{"y ~ x"}}, .networks = {"body=4"}}); }),
              HasSubstr("no formula has"));
  EXPECT_THAT(refusal([&] { fit(data, model_of("y ~ x", 2), {.ensemble = 2}); }), HasSubstr("--network"));
}

TEST(Networks, ADamagedFileIsRefused) {
  const std::string text = fit(TwoLines(50).data(), density_network(2), {.epochs = 1}).serialise();
  for (const auto& [part, damaged] : {std::pair{"\"network\": 0", "\"network\": 1"},
                                      {"\"ensemble\": 1", "\"ensemble\": 3"},
                                      {"\"widths\": [\n     16", "\"widths\": [\n     17"},
                                      {"\"relu\"", "\"step\""}}) {
    std::string changed = text;
    changed.replace(changed.rfind(part), std::strlen(part), damaged);
    EXPECT_THAT(refusal([&] { Model::deserialise(changed); }), HasSubstr("is damaged")) << part;
  }
}

}  // namespace
}  // namespace cumix::testing
