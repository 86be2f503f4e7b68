// Predictions and simulations from models whose coefficients are given, so that the truth is known exactly.

#include <gmock/gmock.h>

#include <sstream>
#include <tuple>

#include "host/api/data_access.hpp"
#include "host/model/specification.hpp"
#include "host/predict/predict.hpp"
#include "host/predict/simulate.hpp"
#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;

class GivenModel {
 public:
  /// The coefficients are by component, response and parameter, and then those of every logit.
  GivenModel(const Description& description, const Data& example, std::vector<double> coefficients) {
    Specification specification = specify(description, description.k);
    fitted_.structure = specification.structure;
    fitted_.structure.design =
        compile_design(specification.request, *DataAccess::table(example, {}, Hardware({})), 1).design;
    fitted_.coefficients = std::move(coefficients);
  }

  [[nodiscard]] Predictions predict(const Data& data, const std::vector<std::string>& what,
                                    std::uint64_t seed = 1) const {
    const std::vector<PredictedColumn> columns = predicted_columns(fitted_.structure, what);
    Forecaster forecaster(fitted_, columns, Hardware(Resources{}), seed);
    Predictions predictions = forecaster.predict(*DataAccess::table(data, {}, Hardware({})));
    predictions.warnings = forecaster.warnings();
    return predictions;
  }

  [[nodiscard]] Frame simulate(const Data* data, Row rows, std::uint64_t seed = 1, int threads = 0) const {
    const auto table = data != nullptr ? DataAccess::table(*data, {}, Hardware({})) : nullptr;
    return cumix::simulate(fitted_, table.get(), rows, seed, Hardware({.threads = threads}));
  }

 private:
  Fitted fitted_;
};

std::string csv_of(const Frame& simulation) {
  std::ostringstream text;
  simulation.write_csv(text);
  return text.str();
}

template <class Term>
double mean_of(Row rows, Term term) {
  double sum = 0;
  for (Row row = 0; row < rows; ++row) {
    sum += term(row);
  }
  return sum / static_cast<double>(rows);
}

/// Unit normals about 0 and 2, with equal weights.
GivenModel grouped_model(const Data& example, const std::string& gate = "~ 1") {
  Description description = model_of("y ~ 1", 2);
  description.group = "id";
  description.gate = gate;
  std::vector<double> coefficients{0, 0, 2, 0, 0, 0};
  coefficients.resize(gate == "~ 1" ? 6 : 7);
  return {description, example, coefficients};
}

Data visits() {
  return Data().add_text("id", {"a", "b", "a", "", "b", "a"}).add_numbers("y", {0.5, 2, 1.25, 3, NAN, -1});
}

TEST(NewData, GroupsShareTheirPosteriorAndRowsKeepTheirOwnDensity) {
  const GivenModel model = grouped_model(visits());
  const Predictions found =
      model.predict(visits(), {"posterior", "log_density", "group_log_density", "cluster", "cdf"});
  const auto normal = [](double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); };
  const double first = normal(0.5) * normal(1.25) * normal(-1) / 2;
  const double second = normal(-1.5) * normal(-0.75) * normal(-3) / 2;
  for (const int row : {0, 2, 5}) {
    EXPECT_NEAR(found["posterior[2]"][row], second / (first + second), 1e-14);
    EXPECT_NEAR(found["group_log_density"][row], std::log(first + second), 1e-13);
  }
  EXPECT_NEAR(found["log_density"][2], std::log((normal(1.25) + normal(-0.75)) / 2), 1e-14);
  EXPECT_NEAR(found["group_log_density"][3], found["log_density"][3], 1e-14);
  EXPECT_THAT(found["cluster"], ElementsAre(1, 2, 1, 2, IsNan(), 1));
  EXPECT_THAT(found["cdf"][4], IsNan());

  const Predictions alone = model.predict(Data().add_numbers("y", {1.25}), {"cluster"});
  EXPECT_EQ(alone["cluster"][0], 2);
  EXPECT_THAT(alone.warnings, ElementsAre(HasSubstr("no column id")));
  EXPECT_THAT(model.predict(Data().add_text("id", {"a"}).add_numbers("y", {NAN}), {"cluster"})["cluster"],
              ElementsAre(IsNan()));
}

TEST(NewData, TheGateMustBeConstantInAGroup) {
  const Data data = visits().add_numbers("w", {1, 2, 3, 4, 5, 6});
  const GivenModel model = grouped_model(data, "~ w");
  EXPECT_THAT(refusal([&] { std::ignore = model.predict(data, {"cluster"}); }), HasSubstr("row 3: w differs"));
  EXPECT_THAT(refusal([&] { std::ignore = model.simulate(&data, 0); }), HasSubstr("row 3: w differs"));
}

TEST(NewData, OneOfSeveralResponsesNeedsOnlyItsOwnColumns) {
  const Description description{.responses = {{"a ~ x"}, {"b ~ z", {"poisson"}}}, .k = 1};
  const Data example =
      Data().add_numbers("a", {1, 2}).add_numbers("b", {1, 2}).add_numbers("x", {1, 2}).add_numbers("z", {2, 1});
  const GivenModel model(description, example, {1, 2, 0, 0, 1, 0});
  EXPECT_THAT(model.predict(example, {"mode", "component_sd"}).names,
              ElementsAre("a.mode", "b.mode", "a.component_sd[1]", "b.component_sd[1]"));
  const Data data = Data().add_numbers("b", {0}).add_numbers("z", {1});
  EXPECT_NEAR(model.predict(data, {"b.cdf"})["b.cdf"][0], std::exp(-std::numbers::e), 1e-15);
  EXPECT_EQ(model.predict(data, {"b.quantile:0.5"})["b.quantile:0.5"][0], 3);
  EXPECT_THAT(refusal([&] { std::ignore = model.predict(data, {"cdf"}); }), HasSubstr("has no column"));
  for (const auto& [what, message] : {std::pair("quantile", "needs a probability"),
                                      {"quantile:1", "needs a probability"},
                                      {"interval:x", "needs a probability"},
                                      {"mean:0.5", "nothing may follow"},
                                      {"a.cluster", "not of one response"},
                                      {"group_log_density", "--group"},
                                      {"cprs", "quantile:P"}}) {
    const std::vector<std::string> words{what};
    EXPECT_THAT(refusal([&] { std::ignore = model.predict(example, words); }), HasSubstr(message));
  }
}

TEST(Simulate, DrawsAreCalibratedAgainstPredictions) {
  constexpr Row rows = 40'000;
  const double error = 4 / std::sqrt(rows);
  const Data data = Data().add_numbers("x", {-1, 0, 0.5, 1}).add_numbers("y", {1, 2, 3, 4});
  for (const std::vector<std::string>& families :
       {std::vector<std::string>{"normal", "laplace"}, {"gamma"}, {"negbinomial"}}) {
    Description description = model_of("y ~ x", 2, families);
    description.gate = "~ x";
    const GivenModel model(description, data, {1, 0.5, -0.3, 3, -1, 0.8, 0, 0.2, 1});
    const Frame drawn = model.simulate(&data, rows);
    const Predictions found = model.predict(drawn.data(), {"residual", "interval:0.9", "gate"});
    const std::vector<double>& y = drawn["y"].values;
    const std::span<const double> residual = found["residual"];
    EXPECT_NEAR(mean_of(rows, [&](Row i) { return residual[i]; }), 0, error);
    EXPECT_NEAR(mean_of(rows, [&](Row i) { return residual[i] * residual[i]; }), 1, 1.5 * error);
    EXPECT_NEAR(mean_of(rows, [&](Row i) { return drawn["component"].values[i] - 1 - found["gate[2]"][i]; }), 0,
                error / 2);
    const double covered =
        mean_of(rows, [&](Row i) { return y[i] >= found["lower:0.9"][i] && y[i] <= found["upper:0.9"][i]; });
    const bool counts = families[0] == "negbinomial";
    EXPECT_GT(covered, 0.9 - 0.3 * error);
    EXPECT_TRUE(counts || covered < 0.9 + 0.3 * error);
    EXPECT_EQ(model.predict(drawn.data(), {"residual"}, 2)["residual"][0] != residual[0], counts);
    EXPECT_EQ(model.simulate(&data, rows, 1, 1)["y"].values, y);
    EXPECT_NE(model.simulate(&data, rows, 2)["y"].values, y);
  }
}

TEST(Simulate, KeepsTextAndAlignsOrCyclesRows) {
  const Data data = Data().add_text("component", {"a,b", "", "c"}).add_text("paid", {"no", "no", "yes"});
  const GivenModel model(model_of("paid ~ component", 1, {"bernoulli"}), data, {-50, 100, 0});
  EXPECT_EQ(csv_of(model.simulate(&data, 0)), "component,paid,drawn_component\n\"a,b\",no,1\n,,\nc,yes,1\n");
  EXPECT_EQ(csv_of(model.simulate(&data, 3)), "component,paid,drawn_component\n\"a,b\",no,1\nc,yes,1\n\"a,b\",no,1\n");
  EXPECT_THAT(refusal([&] { std::ignore = model.simulate(nullptr, 5); }), HasSubstr("reads component"));
}

TEST(Simulate, BinomialResponsesKeepTheirTrials) {
  const Data data = Data().add_numbers("s", {1, 3}).add_numbers("f", {4, 4}).add_numbers("n", {5, 7});
  const GivenModel model(model_of("cbind(s, f) ~ 1", 1, {"binomial"}), data, {50, 0});
  EXPECT_EQ(csv_of(model.simulate(&data, 0)), "s,f,component\n5,0,1\n7,0,1\n");
  EXPECT_EQ(csv_of(model.simulate(nullptr, 1)), "s,f,component\n1,0,1\n");
  const Data negative = Data().add_numbers("s", {1}).add_numbers("f", {-4});
  EXPECT_THAT(refusal([&] { std::ignore = model.simulate(&negative, 0); }), HasSubstr("the trials of s is -3"));
  EXPECT_THAT(refusal([&] { std::ignore = model.simulate(nullptr, 0); }), HasSubstr("number of rows"));
  const GivenModel totals(model_of("cbind(s, n - s) ~ 1", 1, {"binomial"}), data, {-50, 0});
  EXPECT_EQ(csv_of(totals.simulate(&data, 0)), "s,n - s,n,component\n0,5,5,1\n0,7,7,1\n");
  const Data only_totals = Data().add_numbers("n", {4});
  EXPECT_EQ(csv_of(totals.simulate(&only_totals, 0)), "s,n - s,n,component\n0,4,4,1\n");
  const Data fraction = Data().add_numbers("n", {2.5});
  EXPECT_THAT(refusal([&] { std::ignore = totals.simulate(&fraction, 0); }), HasSubstr("is 2.5"));
}

TEST(Simulate, GroupsShareAComponentAndCopiesAreNewGroups) {
  const Data data = visits();
  const GivenModel model = grouped_model(data);
  EXPECT_THAT(model.simulate(&data, 0)["id"].levels, ElementsAre("a", "b"));
  EXPECT_THAT(model.simulate(&data, 9)["id"].values, ElementsAre(1, 2, 1, 3, 2, 1, 4, 5, 4));
  EXPECT_THAT(model.simulate(nullptr, 3)["id"].values, ElementsAre(1, 2, 3));
  constexpr Row copies = 4000;
  const Frame drawn = model.simulate(&data, 6 * copies);
  const std::vector<double>& component = drawn["component"].values;
  const auto agreement = [&](Row a, Row b) {
    return mean_of(copies - 1, [&](Row copy) { return component[6 * copy + a] == component[6 * copy + b]; });
  };
  EXPECT_EQ(agreement(0, 5), 1);
  EXPECT_EQ(agreement(1, 4), 1);
  EXPECT_NEAR(agreement(0, 1), 0.5, 0.03);
  EXPECT_NEAR(agreement(0, 6), 0.5, 0.03);
  EXPECT_NEAR(mean_of(6 * copies, [&](Row i) { return std::pow(drawn["y"].values[i] - 2 * (component[i] - 1), 2); }), 1,
              0.04);
}

}  // namespace
}  // namespace cumix::testing
