// Families of vectors: their densities, fits, predictions and refusals.

#include <gmock/gmock.h>

#include "host/model/von_mises.hpp"
#include "tests/api/clusters.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

constexpr double pi = std::numbers::pi;
const std::string flowers = "cbind(Sepal.Length, Sepal.Width, Petal.Length, Petal.Width) ~ 1";

/// Of one row, under one component with these values.
double log_density(const std::string& formula, const std::string& family, const std::vector<std::string>& values,
                   const std::map<std::string, double>& row) {
  Data data;
  for (const auto& [name, value] : row) {
    data.add_numbers(name, std::vector{value});
  }
  return define(vectors_of(formula, 1, family), values).predict(data, {"log_density"}).values[0];
}

TEST(Vectors, DensitiesAreThoseOfTheTextbook) {
  const std::vector<std::string> ellipse{"a.mu[1]:(Intercept) = 1", "b.mu[1]:x = 2", "b.sigma[1]:(Intercept) = 0.5",
                                         "a,b.rho[1]:(Intercept) = -0.7"};
  const double rho = std::tanh(-0.7);
  const double z = (3 - 2 * 0.4) / std::exp(0.5);
  const double distance = (0.25 + 2 * rho * 0.5 * z + z * z) / (1 - rho * rho);
  const double peak = -std::log(2 * pi * std::sqrt(1 - rho * rho)) - 0.5;
  const std::map<std::string, double> row{{"a", 0.5}, {"b", 3}, {"x", 0.4}};
  EXPECT_NEAR(log_density("cbind(a, b) ~ x", "mvnormal", ellipse, row), peak - distance / 2, 1e-13);
  // In two dimensions the constant of a t is the normal's. Its df is 1.
  EXPECT_NEAR(log_density("cbind(a, b) ~ x", "mvt", ellipse, row), peak - 1.5 * std::log1p(distance), 1e-13);

  // The row and the direction count as unit vectors.
  EXPECT_NEAR(log_density("cbind(a, b, c) ~ 1", "vmf", {"b.mu[1]:(Intercept) = 2", "kappa[1]:(Intercept) = 1"},
                          {{"a", 3}, {"b", 4}, {"c", 0}}),
              1 - std::log(4 * pi * std::sinh(std::exp(1))) + 0.8 * std::exp(1), 1e-11);
  EXPECT_NEAR(log_density("cbind(a, b) ~ 1", "mvbernoulli", {"a.p[1]:(Intercept) = 1"}, {{"a", 0}, {"b", 1}}),
              -std::log(2 + 2 * std::exp(1)), 1e-14);
  for (const char* formula : {"cbind(a, b, c) ~ 1", "cbind(a, b, c) ~ x"}) {
    EXPECT_NEAR(
        log_density(formula, "multinomial", {"a.c[1]:(Intercept) = 1"}, {{"a", 2}, {"b", 0}, {"c", 3}, {"x", 1}}),
        std::log(10) + 3 - 5 * std::log(2 + std::exp(1)), 1e-13);
  }
}

TEST(Vectors, VonMisesHoldsForAnyDimensionAndConcentration) {
  for (const int dimension : {2, 3, 10, 199, 204, 1000}) {
    for (const double kappa : {1e-6, 0.5, 30.0, 700.0, 5000.0}) {
      // The Bessel function's series, whose terms are all positive, with its first term left out.
      const long double order = dimension / 2.0L - 1;
      long double sums[2] = {};
      long double term = 1;
      for (int m = 0; m < 20'000; ++m) {
        sums[0] += term;
        sums[1] += term * kappa / 2 / (m + order + 1);
        term *= kappa * kappa / 4.0L / (m + 1) / (m + 1 + order);
      }
      const VonMises law(dimension, kappa);
      const auto expected =
          static_cast<double>(kappa + order * std::log(2.0L) + std::lgamma(order + 1) - std::log(sums[0]) -
                              dimension / 2.0L * std::log(2 * std::numbers::pi_v<long double>));
      EXPECT_NEAR(law.log_peak, expected, 1e-10) << dimension << " " << kappa;
      EXPECT_NEAR(law.length / static_cast<double>(sums[1] / sums[0]), 1, 1e-11);
      EXPECT_NEAR(VonMises::concentration(dimension, law.length) / kappa, 1, 1e-6);
    }
  }
}

TEST(Vectors, GradientsAgreeWithDifferences) {
  const Data data = Classes(60).data();
  for (const Description& description : vector_models()) {
    const Objective objective(data, description);
    std::vector<double> theta = objective.start();
    std::ranges::transform(theta, theta.begin(), [](double value) { return 1.02 * value; });
    const GradientCheck check = check_gradient(objective, theta);
    EXPECT_TRUE(check.passed()) << trace_of(description) << ": " << objective.names()[check.worst] << " "
                                << check.error;
  }
}

TEST(Vectors, GradientsByTheResponseAgreeWithDifferences) {
  std::vector<Description> models = vector_models();
  models.push_back(model_of("b ~ x", 4, {"gamma", "lognormal", "weibull", "inverse_gaussian"}));
  models.push_back(model_of("a ~ x", 4, {"laplace", "student_t", "gumbel", "logistic"}));
  Classes classes(60);
  std::ranges::transform(classes.columns["b"], classes.columns["b"].begin(), [](double b) { return std::fabs(b); });
  for (const Description& description : models) {
    const Objective objective(classes.data(), description);
    const std::vector<double> theta = objective.start();
    const std::vector<std::string> names = objective.response_names();
    if (names.empty()) {
      EXPECT_THAT(refusal([&] { response_gradient_of(objective, theta); }), HasSubstr("no response is continuous"));
      continue;
    }
    const std::vector<double> gradient = response_gradient_of(objective, theta);
    for (std::size_t j = 0; j < names.size(); ++j) {
      constexpr int row = 17;
      const auto value_at = [&](double step) {
        Classes moved = classes;
        moved.columns[names[j]][row] += step;
        return Objective(moved.data(), description).value(theta);
      };
      const double expected = (value_at(1e-6) - value_at(-1e-6)) / 2e-6;
      EXPECT_NEAR(gradient[row * names.size() + j], expected, 1e-5 * (0.1 + std::fabs(expected)))
          << trace_of(description);
    }
  }
}

TEST(Vectors, IrisHasTheKnownMaximaAndErrors) {
  const std::tuple<const char*, double, int> known[] = {{"diagonal", -306.860460506, 26},
                                                        {"spherical", -384.314095061, 17}};
  for (const auto& [covariance, loglik, df] : known) {
    const Summary summary = fit(data_set("iris"), vectors_of(flowers, 3, "mvnormal", covariance)).summary();
    EXPECT_NEAR(summary.loglik, loglik, 1e-6);
    EXPECT_EQ(summary.df, df);
  }
  const Model model = fit(data_set("iris"), vectors_of(flowers, 3, "mvnormal"));
  EXPECT_NEAR(model.summary().loglik, -180.185477131, 1e-6);
  EXPECT_THAT(model.summary().cluster_sizes, ::testing::ElementsAre(55, 50, 45));
  // From a numerical Hessian of the log-likelihood, written apart from the library.
  for (const auto& [label, estimate, error] : {std::tuple{"Petal.Width.mu[1]:(Intercept)", 1.984605, 0.0424977},
                                               {"Petal.Width.sigma[1]:(Intercept)", -1.227881, 0.104384},
                                               {"Sepal.Length,Petal.Length.rho[1]:(Intercept)", 1.256652, 0.140598}}) {
    EXPECT_NEAR(labelled(model, label).estimate, estimate, 1e-4);
    EXPECT_NEAR(labelled(model, label).std_error.value(), error, 1e-4);
  }
  EXPECT_NEAR(model.summary().ellipsoids.at(1).mean.at(0), 5.006, 1e-6);
}

TEST(Vectors, OneStepOfEmFitsOneComponent) {
  const Data data = Classes(200).data();
  for (Description description : vector_models()) {
    const std::string& family = description.responses[0].families[0];
    if (family == "mvt" || (family != "mvnormal" && description.responses[0].formula.ends_with("x"))) {
      continue;
    }
    description.k = 1;
    const Objective objective(data, description);
    std::vector<double> theta = objective.start();
    std::ranges::transform(theta, theta.begin(), [](double value) { return 0.7 * value + 0.1; });
    const double before = objective.em_step(theta);
    const double best = fit(data, description).summary().loglik;
    EXPECT_LT(before, best - 1);
    EXPECT_NEAR(objective.value(theta), best, 1e-6) << trace_of(description);
  }
}

TEST(Vectors, IndependentColumnsAreSeveralResponses) {
  const Data data = Classes(300).data();
  const std::tuple<const char*, const char*, std::vector<std::string>> pairs[] = {
      {"mvnormal", "normal", {"a", "b"}},
      {"mvbernoulli", "bernoulli", {"i", "j", "l"}},
      {"mvpoisson", "poisson", {"m", "n"}}};
  for (const auto& [vector, scalar, columns] : pairs) {
    Description apart{.gate = "~ w"};
    std::string list;
    for (const std::string& column : columns) {
      apart.responses.push_back({column + " ~ 1", {scalar}});
      list += (list.empty() ? "" : ", ") + column;
    }
    Description together = vectors_of("cbind(" + list + ") ~ 1", 2, vector, scalar[0] == 'n' ? "diagonal" : "");
    together.gate = "~ w";
    const Model expected = fit(data, apart);
    const Model found = fit(data, together);
    EXPECT_NEAR(found.summary().loglik, expected.summary().loglik, 1e-6);
    for (const Coefficient& own : expected.summary().coefficients) {
      EXPECT_NEAR(labelled(found, own.label).std_error.value() / own.std_error.value(), 1, 1e-3) << own.label;
    }
  }
}

TEST(Vectors, ASavedModelPredictsItsLikelihoodAndItsDrawsFitItAgain) {
  const Data data = Classes(400).data();
  for (const Description& description : vector_models()) {
    SCOPED_TRACE(trace_of(description));
    const Model model = Model::deserialise(fit(data, description, {{}, "auto", 6}).serialise());
    EXPECT_TRUE(model.summary().converged);
    if (!description.group.empty()) {
      continue;
    }
    const Numbers densities = model.predict(data, {"log_density"}).values;
    EXPECT_NEAR(std::accumulate(densities.begin(), densities.end(), 0.0), model.summary().loglik, 1e-7);

    // Twice the gain over the truth is about chi-squared.
    Data drawn;
    for (const Frame::Column& column : model.simulate(&data, 4000).columns) {
      drawn.add_numbers(column.name, column.values);
    }
    const double gain = fit(drawn, description, {{}, "auto", 4}).summary().loglik -
                        Objective(drawn, description).value(estimates_of(model));
    EXPECT_GT(gain, 0);
    EXPECT_LT(gain, model.summary().df + 8);
  }
}

TEST(Vectors, AColumnHasItsOwnDistribution) {
  const Data row = Data().add_numbers("x", std::vector{2.0});
  const Model heavy = define(vectors_of("cbind(a, b) ~ x", 1, "mvt"), {"b.mu[1]:x = 3", "a,b.rho[1]:(Intercept) = 1"});
  const Predictions cauchy = heavy.predict(row, {"b.quantile:0.75", "b.mean", "parameters"});
  EXPECT_NEAR(cauchy["b.quantile:0.75"][0], 7, 1e-9);
  EXPECT_TRUE(std::isnan(cauchy["b.mean"][0]));
  EXPECT_NEAR(cauchy["a,b.rho[1]"][0], std::tanh(1), 1e-15);

  const Model levels = define(vectors_of("cbind(a, b) ~ x", 1, "multinomial"), {"a.b[1]:x = 1"});
  EXPECT_NEAR(levels.predict(row, {"a.mean"}).values[0], 1 / (1 + std::exp(2)), 1e-15);
  EXPECT_THAT(refusal([&] { static_cast<void>(levels.predict(row, {"mode"})); }),
              HasSubstr("probability of each level"));

  const Model direction = define(vectors_of("cbind(a, b, c) ~ 1", 1, "vmf"), {"a.mu[1]:(Intercept) = 1"});
  const Predictions moments = direction.predict(row, {"mean", "sd"});
  const double length = 1 / std::tanh(1) - 1;
  EXPECT_NEAR(moments["a.mean"][0], length, 1e-11);
  EXPECT_NEAR(moments["a.sd"][0], std::sqrt(1 - 2 * length - length * length), 1e-11);
  EXPECT_NEAR(moments["b.sd"][0], std::sqrt(length), 1e-11);
}

TEST(Vectors, DirectionsFitInHundredsOfDimensions) {
  std::string formula = "cbind(y0";
  for (int j = 1; j < 400; ++j) {
    formula += ", y" + std::to_string(j);
  }
  const Description description = vectors_of(formula + ") ~ 1", 2, "vmf");
  const Model truth =
      define(description, {"y0.mu[1]:(Intercept) = 1", "y1.mu[2]:(Intercept) = 1", "logit[2]:(Intercept) = -1",
                           "kappa[1]:(Intercept) = 6", "kappa[2]:(Intercept) = 12"});
  Data data;
  for (const Frame::Column& column : truth.simulate(nullptr, 600).columns) {
    data.add_numbers(column.name, column.values);
  }
  const Model model = fit(data, description, {{}, "auto", 4});
  EXPECT_NEAR(labelled(model, "kappa[1]:(Intercept)").estimate, 6, 0.03);
  EXPECT_NEAR(labelled(model, "kappa[2]:(Intercept)").estimate, 12, 0.03);
  EXPECT_EQ(model.summary().df, 801);
}

TEST(Vectors, APriorGivesTheConjugateEstimates) {
  const Data data = Data()
                        .add_numbers("a", std::vector{0.0, 0.0, 100.0, 102.0, 101.0})
                        .add_numbers("b", std::vector{1.0, 1.0, 5.0, 7.0, 9.0});
  Description description = vectors_of("cbind(a, b) ~ 1", 2, "mvnormal");
  EXPECT_THAT(refusal([&] { fit(data, description); }), HasSubstr("the data has 4 distinct rows"));
  description.prior = "mean=0.001,covariance=0.002,weights=3";
  const Summary summary = fit(data, description).summary();
  const Ellipsoid& tied = summary.ellipsoids.at(1);
  const double mean = 0.001 * 60.6 / 2.001;
  const double scatter = 2 * mean * mean + 0.001 * (mean - 60.6) * (mean - 60.6) + 0.002 * (30605 / 5.0 - 60.6 * 60.6);
  EXPECT_NEAR(tied.mean[0], mean, 1e-4);
  EXPECT_NEAR(tied.sd[0], std::sqrt(scatter / 2.002), 1e-4);
  EXPECT_NEAR(summary.mixing_weights[1], 4.0 / 9, 1e-5);

  Description scalar = model_of("a ~ 1", 2);
  scalar.prior = "mean=0.001,scale=0.002";
  EXPECT_NEAR(labelled(fit(data, scalar), "sigma[2]:(Intercept)").estimate, std::log(tied.sd[0]), 1e-4);
  scalar.prior = "weights=0.5";
  EXPECT_THAT(refusal([&] { fit(data, scalar); }), HasSubstr("at least 1"));
}

TEST(Vectors, EntropiesAndDivergencesAgreeWithMeansOverDraws) {
  const Data data = Classes(300).data();
  for (Description description : vector_models()) {
    if (description.responses[0].formula.ends_with("x") || description.responses[0].families[0] == "multinomial") {
      continue;
    }
    SCOPED_TRACE(trace_of(description));
    const Model model = fit(data, description, {{}, "auto", 4});
    const Frame table = model.divergences();
    // With all weight on one component, the mixture is that component.
    std::vector<double> theta = estimates_of(model);
    const Objective objective(data, description);
    theta.back() = -700;
    const Model first = objective.model(theta);
    theta.back() = 700;
    Data drawn;
    for (const Frame::Column& column : first.simulate(nullptr, 40'000, 5).columns) {
      drawn.add_numbers(column.name, column.values);
    }
    const auto mean_density = [&](const Model& own) {
      const Numbers values = own.predict(drawn, {"log_density"}).values;
      return std::accumulate(values.begin(), values.end(), 0.0) / 40'000;
    };
    EXPECT_NEAR(table.columns[1].values[0], -mean_density(first), 0.03);
    const double divergence = mean_density(first) - mean_density(objective.model(theta));
    EXPECT_NEAR(table.columns[3].values[0], divergence, 0.03 * divergence);
    EXPECT_EQ(table.columns[2].values[0], 0);
  }
  const Model lines = define(model_of("y ~ x", 2), {"mu[2]:x = 2"});
  const Data rows = Data().add_numbers("x", std::vector{1.0, 3.0});
  EXPECT_NEAR(lines.divergences(&rows).columns[3].values[0], (2 + 18) / 2.0, 1e-12);
  EXPECT_THAT(refusal([&] { static_cast<void>(lines.divergences()); }), HasSubstr("reads x"));
}

TEST(Vectors, RefusalsNameTheCause) {
  Classes classes(100);
  classes.columns["one"].assign(100, 1);
  const auto message = [&](const std::string& formula, const std::string& family, const std::string& covariance = "") {
    return refusal<Error>([&] { fit(classes.data(), vectors_of(formula, 2, family, covariance)); });
  };
  EXPECT_THAT(message("cbind(a, b, I(2 * a - b + 1), c) ~ 1", "mvnormal"), HasSubstr("is a linear function of a, b,"));
  EXPECT_THAT(message("cbind(a, I(3 * x)) ~ x", "mvt", "diagonal"), HasSubstr("is a linear function of x,"));
  EXPECT_THAT(message("cbind(a, one) ~ 1", "mvnormal"), HasSubstr("one is 1 in every row"));
  EXPECT_THAT(message("cbind(i, j) ~ 1", "mvnormal"), HasSubstr("4 distinct rows, but 2 components"));
  EXPECT_THAT(message("cbind(a, a) ~ 1", "mvnormal"), HasSubstr("stands twice"));
  EXPECT_THAT(message("cbind(a, b) ~ 1", "normal"), HasSubstr("such as mvnormal"));
  EXPECT_THAT(message("cbind(a, b) ~ 1", "mvnormal", "diag"), HasSubstr("diagonal"));
  EXPECT_THAT(message("cbind(i, j) ~ 1", "vmf"), HasSubstr("needs a direction"));
  EXPECT_THAT(message("cbind(u, v) ~ x", "vmf"), HasSubstr("constant direction"));
  EXPECT_THAT(message("cbind(i, m) ~ 1", "mvbernoulli"), HasSubstr("family mvbernoulli needs 0 or 1"));
  EXPECT_THAT(message("f ~ x", "multinomial"), HasSubstr("factor(f)"));
  EXPECT_THAT(refusal([] {
                define(vectors_of("cbind(a, b, c) ~ 1", 1, "mvnormal"),
                       {"a,b.rho[1]:(Intercept) = 2", "a,c.rho[1]:(Intercept) = 2"});
              }),
              HasSubstr("positive definite"));
}

}  // namespace
}  // namespace cumix::testing
