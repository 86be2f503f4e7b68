// Whole fits by mini-batch training. The default solver's maximum is what they should come close to.

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

const Description gated{.responses = {{"y ~ x"}}, .gate = "~ w"};

TrainingReport report_of(const Model& model) { return model.summary().search.training.value(); }

double mean_log_density(const Model& model, const Data& data) {
  const std::vector<double> values = model.predict(data, {"log_density"}).values;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

void expect_near_maximum(const Data& data, const Description& description, const Options& options) {
  const double best = fit(data, description).summary().loglik;
  const Summary found = fit(data, description, options).summary();
  EXPECT_TRUE(found.converged) << found.search.stop_reason;
  EXPECT_LT(found.loglik, best + 1e-3);
  EXPECT_GT(found.loglik, best - 0.25);
}

TEST(Training, EverySolverReachesTheMaximumByDefault) {
  const Data data = TwoLines(1500).data();
  for (const char* solver : {"sgd", "adam", "adamw", "rmsprop", "adagrad", "adadelta"}) {
    SCOPED_TRACE(solver);
    expect_near_maximum(data, gated, {.solver = solver, .starts = 6});
  }
  expect_near_maximum(data, gated, {{.precision = "single"}, "adam", 6});
  expect_near_maximum(TwoLines(30'000).data(), gated, {.solver = "adam", .starts = 6});
}

TEST(Training, AnyModel) {
  const Options adam{.solver = "adam", .starts = 12};
  expect_near_maximum(data_set("npreg"), {.responses = {{"yn ~ x + I(x^2)"}, {"yp ~ x", {"poisson"}}}}, adam);
  expect_near_maximum(data_set("betablocker"),
                      {.responses = {{"cbind(Deaths, Survivors) ~ shared(Treatment)", {"binomial"}, {}, {"p=probit"}}},
                       .k = 3,
                       .group = "Center"},
                      adam);

  const TwoLines lines(800);
  Data data = lines.data();
  data.add_numbers("weight", Simulator::column(800, [](int row) { return 0.5 + row % 3; }));
  data.add_numbers("label", Simulator::column(800, [&](int row) {
                     return row % 10 > 0 ? NAN : std::fabs(lines.y[row] - 1 - 2 * lines.x[row]) < 1 ? 2 : 1;
                   }));
  expect_near_maximum(data,
                      {.responses = {{"y ~ x + offset(w / 10)", {"laplace", "normal"}, {"sigma ~ shared(w)"}}},
                       .weights = "weight",
                       .known = "label"},
                      adam);
}

TEST(Training, ChoosesFromARangeOfK) {
  const Summary summary =
      fit(TwoLines(600).data(), {.responses = {{"y ~ x"}}, .k = 1, .k_max = 3}, {.solver = "adam", .starts = 6})
          .summary();
  EXPECT_EQ(summary.k, 2);
  EXPECT_EQ(summary.selection.size(), 3);
}

TEST(Training, OnlyTheOptimiserMovesAStart) {
  const Data data = TwoLines(600).data();
  const Model still = fit(data, gated, {.solver = "sgd", .starts = 4, .epochs = 3, .learning_rate = 1e-12});
  EXPECT_NEAR(coefficient(still, 2, "logit", "w").estimate, 0, 1e-6);
  EXPECT_FALSE(still.summary().converged);
  EXPECT_THAT(still.summary().search.stop_reason, HasSubstr("limit of 3 epochs"));

  // To stop improving is not to have converged.
  const Summary stuck = fit(data, gated, {.solver = "sgd", .starts = 4, .learning_rate = 1e-12}).summary();
  EXPECT_FALSE(stuck.converged);
  EXPECT_THAT(stuck.search.stop_reason, HasSubstr("left to gain"));
  EXPECT_NEAR(stuck.loglik + stuck.search.training.value().shortfall, fit(data, gated).summary().loglik, 0.1);
}

TEST(Training, StartsFromASavedModelAndKeepsItsHistory) {
  const Data data = TwoLines(400).data();
  const std::filesystem::path path = ::testing::TempDir() + "cumix_trained.json";
  const Model first = fit(data, gated, {.solver = "rmsprop", .starts = 1, .epochs = 4, .validation = data});
  first.save(path);
  EXPECT_EQ(Model::load(path).summary_json(), first.summary_json());
  EXPECT_EQ(report_of(Model::load(path)).history.size(), 5);
  const Model second = fit(data, gated, {.solver = "adam", .start_model = path, .epochs = 1});
  std::filesystem::remove(path);
  EXPECT_EQ(second.summary().search.starts, 1);
  EXPECT_NEAR(report_of(second).history[0].loss, -first.summary().loglik / 400, 1e-9);
  EXPECT_THAT(second.summary().warnings, Contains(HasSubstr("only a guide")));
}

TEST(Training, EarlyStoppingRestoresTheBestEpoch) {
  const Data data = TwoLines(300).data();
  const Data other = TwoLines(200, 2).data();
  const Model model = fit(data, gated,
                          {.solver = "rmsprop",
                           .starts = 1,
                           .learning_rate = 0.05,
                           .schedule = "constant",
                           .patience = 7,
                           .validation = other});
  const TrainingReport report = report_of(model);
  const auto best = std::ranges::min_element(report.history, {}, &Epoch::held_out_loss);
  EXPECT_EQ(report.best_epoch, best - report.history.begin());
  EXPECT_EQ(model.summary().search.iterations, report.best_epoch + 7);
  EXPECT_THAT(model.summary().search.stop_reason, HasSubstr("held-out loss did not improve for 7 epochs"));
  EXPECT_NEAR(best->held_out_loss.value(), -mean_log_density(model, other), 1e-9);
  EXPECT_NEAR(best->loss, -mean_log_density(model, data), 1e-9);
}

TEST(Training, ASplitHoldsOutShuffledWholeGroupsAndTheSummaryHasAllRows) {
  // The rows are sorted by component, so the last ones would be no sample.
  Simulator draws;
  const Data data =
      Data()
          .add_numbers("id", Simulator::column(700, [](int row) { return row / 7; }))
          .add_numbers("weight", std::vector<double>(700, 2))
          .add_numbers("y", Simulator::column(700, [&](int row) { return draws.normal() + (row < 490 ? 0 : 9); }));
  const Model model = fit(data, {.responses = {{"y ~ 1"}}, .weights = "weight", .group = "id"},
                          {.solver = "adam", .starts = 4, .validation_split = 0.3});
  const TrainingReport report = report_of(model);
  EXPECT_EQ(report.held_out_rows, 210);
  EXPECT_EQ(report.rows, 490);
  EXPECT_EQ(model.summary().n, 700);
  const Epoch& best = report.history.at(report.best_epoch);
  EXPECT_NEAR(model.summary().loglik, -2 * (490 * best.loss + 210 * best.held_out_loss.value()), 1e-8);
  EXPECT_NEAR(best.loss, best.held_out_loss.value(), 0.2);
}

TEST(Training, ValidationRowsAreBoundToTheFittedDesign) {
  const TwoLines lines(300);
  std::vector<std::string> site(300, "a");
  std::fill_n(site.begin(), 100, "b");
  const Data data = lines.data().add_text("site", site).add_numbers("n", std::vector<double>(300, 1));
  const Description description{.responses = {{"y ~ poly(x, 2) + site"}}, .weights = "n"};
  const auto rows = [](const std::string& level, double weight) {
    return Data()
        .add_text("site", {"b", "b", level, "b"})
        .add_numbers("n", {3, 0, weight, 1})
        .add_numbers("x", {1, 2, 0.5, NAN})
        .add_numbers("y", {3, 90, -2, 0});
  };
  const auto fit_with = [&](const Data& validation) {
    return fit(data, description, {.solver = "adam", .starts = 1, .epochs = 2, .validation = validation});
  };
  const Model model = fit_with(rows("b", 1));
  const TrainingReport report = report_of(model);
  const std::vector<double> densities = model.predict(rows("b", 1), {"log_density"}).values;
  EXPECT_EQ(report.held_out_rows, 2);
  EXPECT_NEAR(report.history.at(report.best_epoch).held_out_loss.value(), -(3 * densities[0] + densities[2]) / 4, 1e-9);
  EXPECT_THAT(refusal([&] { fit_with(rows("c", 1)); }), HasSubstr("a level that the model was not fitted to"));
  EXPECT_THAT(refusal([&] { fit_with(rows("b", -1)); }), HasSubstr("weights must be 0 or more"));
  EXPECT_THAT(refusal([&] { fit_with(lines.data()); }), HasSubstr("site"));
}

TEST(Training, ValidationRowsMayLieAtAPointMass) {
  Simulator draws;
  const Data data = Data().add_numbers(
      "y", Simulator::column(200, [&](int row) { return row % 4 == 0 ? 0 : std::exp(draws.normal() / 2); }));
  const auto fit_with = [&](const Data& validation) {
    return fit(data, {.responses = {{"y ~ 1", {"gamma"}}}, .k = 1, .inflate = {0}},
               {.solver = "adam", .epochs = 3, .validation = validation});
  };
  const Data other = Data().add_numbers("y", {0, 1.5, 0.25});
  const Model model = fit_with(other);
  const TrainingReport report = report_of(model);
  EXPECT_NEAR(report.history.at(report.best_epoch).held_out_loss.value(), -mean_log_density(model, other), 1e-9);
  EXPECT_THAT(refusal([&] { fit_with(Data().add_numbers("y", {-1})); }), HasSubstr("needs values above 0"));
}

TEST(Training, Schedules) {
  const Data data = TwoLines(300).data();
  const auto rates = [&](const char* schedule, int epochs) {
    const Options options{
        .solver = "adam", .starts = 1, .epochs = epochs, .learning_rate = 0.04, .schedule = schedule, .patience = 0};
    std::vector<double> found;
    std::ranges::transform(report_of(fit(data, gated, options)).history, std::back_inserter(found),
                           &Epoch::learning_rate);
    return std::vector(found.begin() + 1, found.end());
  };
  const auto near = [](const std::vector<double>& values) {
    return ::testing::Pointwise(::testing::DoubleNear(1e-15), values);
  };
  EXPECT_THAT(rates("constant", 3), near({0.04, 0.04, 0.04}));
  EXPECT_THAT(rates("cosine", 3), near({0.04, 0.03, 0.01}));
  EXPECT_THAT(rates("exponential", 3), near({0.04, 0.004, 0.0004}));
  const std::vector<double> plateau = rates("plateau", 300);
  EXPECT_TRUE(std::ranges::is_sorted(plateau, std::greater()));
  EXPECT_THAT(plateau, Contains(0.02));
}

TEST(Training, WeightDecayIsARidgeOnTheStandardisedSlopes) {
  // The gate of known components is a logistic regression, whose score balances the decay at the minimum.
  Simulator draws;
  const std::vector<double> w = Simulator::column(400, [](int row) { return row % 2 == 0 ? 7 : 13; });
  const std::vector<double> label =
      Simulator::column(400, [&](int row) { return draws.uniform() < (w[row] > 10 ? 0.9 : 0.4) ? 2 : 1; });
  const Data data = Data().add_numbers("w", w).add_numbers("label", label).add_numbers("y", draws.normals(400));
  const Model model = fit(data, {.responses = {{"y ~ 1"}}, .gate = "~ w", .known = "label"},
                          {.solver = "sgd",
                           .starts = 1,
                           .epochs = 600,
                           .batch_size = 400,
                           .learning_rate = 0.1,
                           .schedule = "constant",
                           .weight_decay = 0.3,
                           .patience = 0});
  const std::vector<double> gate = model.predict(data, {"gate"}).values;
  double by_intercept = 0;
  double by_slope = 0;
  for (int row = 0; row < 400; ++row) {
    by_intercept += (label[row] - 1 - gate[400 + row]) / 400;
    by_slope += (label[row] - 1 - gate[400 + row]) * (w[row] - 10) / 3 / 400;
  }
  EXPECT_NEAR(by_intercept, 0, 1e-6);
  EXPECT_NEAR(by_slope, 0.3 * 3 * coefficient(model, 2, "logit", "w").estimate, 5e-4);
}

TEST(Training, NoLossThatIsNotFiniteReachesTheResult) {
  Simulator draws;
  const std::vector<double> x = Simulator::column(500, [&](int /*row*/) { return draws.uniform(); });
  const Data data = Data().add_numbers("x", x).add_numbers(
      "y", Simulator::column(500, [&](int row) { return draws.uniform() < 0.05 + 0.5 * x[row] ? 1 : 0; }));
  const Description linear = {.responses = {{"y ~ x", {"poisson"}, {}, {"mu=identity"}}}, .k = 1};
  const Model model = fit(data, linear, {.solver = "rmsprop", .learning_rate = 0.5});
  EXPECT_GT(report_of(model).undone_steps, 0);
  EXPECT_NEAR(model.summary().loglik, fit(data, linear).summary().loglik, 0.25);

  expect_near_maximum(TwoLines(500).data(), gated, {.solver = "sgd", .starts = 6, .learning_rate = 1e3, .clip = 0});
}

TEST(Training, ACollapsedComponentIsNoFit) {
  const Data data = Data().add_numbers("y", Simulator::column(300, [](int row) { return row % 2; }));
  EXPECT_THAT(refusal<NoFitError>([&] { fit(data, model_of("y ~ 1", 2), {.solver = "adam", .starts = 4}); }),
              HasSubstr("collapsed"));
}

TEST(Training, TheSeedAloneDecidesTheResult) {
  const Data data = TwoLines(20'000).data();
  const auto json = [&](int threads, std::uint64_t seed) {
    Options options{
        .solver = "adam", .starts = 2, .seed = seed, .epochs = 3, .batch_size = 9000, .validation_split = 0.1};
    options.threads = threads;
    return fit(data, gated, options).summary_json();
  };
  EXPECT_EQ(json(1, 1), json(3, 1));
  EXPECT_NE(json(1, 1), json(1, 2));
}

TEST(Training, RefusesWhatItWouldIgnoreOrCannotDo) {
  const Data data = TwoLines(50).data();
  for (const auto& [options, message] : std::vector<std::pair<Options, std::string>>{
           {{.epochs = 5}, "--epochs is for mini-batch training"},
           {{.solver = "em", .validation = data}, "--validation is for mini-batch training"},
           {{.solver = "adam", .epochs = 0}, "--epochs is 0"},
           {{.solver = "adam", .batch_size = 0}, "--batch-size is 0"},
           {{.solver = "adam", .learning_rate = NAN}, "--learning-rate is nan"},
           {{.solver = "adam", .schedule = "cosin"}, "cosine"},
           {{.solver = "sgd", .momentum = 1}, "--momentum is 1"},
           {{.solver = "adagrad", .momentum = 0.5}, "--momentum does not apply"},
           {{.solver = "adamw", .weight_decay = 100}, "must be under 1"},
           {{.solver = "adam", .tolerance = 1e-3}, "--tolerance does not apply"},
           {{.solver = "adam", .bootstrap = 20}, "--bootstrap needs"},
           {{.solver = "adam", .criterion = "cv"}, "--criterion cv needs"},
           {{.solver = "adam", .validation_split = 1}, "--validation-split is 1"},
           {{.solver = "adam", .validation_split = 0.001}, "leaves none to hold out"},
           {{.solver = "adam", .validation_split = 0.1, .validation = data}, "use one"}}) {
    const Options& given = options;
    EXPECT_THAT(refusal([&] { fit(data, gated, given); }), HasSubstr(message));
  }
  EXPECT_THAT(refusal([&] { fit(data, model_of("y ~ 0", 1, {"normal"}, {"sigma ~ 0"}), {.solver = "adam"}); }),
              HasSubstr("no free parameter"));
}

}  // namespace
}  // namespace cumix::testing
