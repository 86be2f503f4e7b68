#pragma once

#include <algorithm>
#include <map>
#include <numeric>

#include "tests/api/support.hpp"

namespace cumix::testing {

/// Two classes, of which w tells a little, in columns of every kind. Five rows in a row share a class.
struct Classes {
  explicit Classes(int rows, std::uint64_t seed = 1) {
    Simulator draws(seed);
    bool second = false;
    for (int row = 0; row < rows; ++row) {
      const double w = row % 5 == 0 ? draws.normal() : columns["w"].back();
      second = row % 5 == 0 ? draws.uniform() < 1 / (1 + std::exp(0.4 - w)) : second;
      const double x = draws.normal();
      const double common = draws.normal();
      const double spread = row % 7 == 0 ? 3 : 1;
      const auto count = [&](double size) { return std::floor(size * draws.uniform() * std::exp(0.2 * x)); };
      const std::map<std::string, double> values{
          {"w", w},
          {"x", x},
          {"g", row / 5},
          {"weight", 1 + row / 5 % 3},
          {"a", (second ? 5 - x : 0.5 * x) + spread * (common + 0.5 * draws.normal())},
          {"b", 100 + 20 * ((second ? -3 : 0) + spread * (draws.normal() - (second ? 0 : common)))},
          {"c", 0.01 * (x + spread * draws.normal())},
          {"u", (second ? 0 : 1) + 0.3 * draws.normal()},
          {"v", (second ? 1 : 0) + 0.3 * draws.normal()},
          {"t", 0.3 * draws.normal()},
          {"i", draws.uniform() < (second ? 0.85 : 0.2)},
          {"j", draws.uniform() < (second ? 0.8 : 0.3)},
          {"l", draws.uniform() < (second ? 0.1 : 0.7)},
          {"m", count(second ? 12 : 3)},
          {"n", count(second ? 3 : 9)},
          {"o", count(5)},
          {"f", std::min(2.0, count(second ? 6 : 2))}};
      for (const auto& [name, value] : values) {
        columns[name].push_back(value);
      }
    }
  }

  [[nodiscard]] Data data() const {
    Data all;
    for (const auto& [name, values] : columns) {
      all.add_numbers(name, values);
    }
    return all;
  }

  std::map<std::string, std::vector<double>> columns;
};

inline Description vectors_of(const std::string& formula, int k, const std::string& family,
                              const std::string& covariance = "") {
  return {.responses = {{formula, {family}, {}, {}, covariance}}, .k = k};
}

/// One of each kind of vector, and of each way that its density is worked out.
inline std::vector<Description> vector_models() {
  std::vector<Description> all;
  for (const char* covariance : {"full", "diagonal", "spherical", "tied"}) {
    all.push_back(vectors_of("cbind(a, b, c) ~ 1", 2, "mvnormal", covariance));
    all.push_back(vectors_of("cbind(a, b, c) ~ x", 2, covariance[0] == 'd' ? "mvt" : "mvnormal", covariance));
  }
  all.push_back(vectors_of("cbind(a, b) ~ 1", 2, "mvt"));
  all.push_back(vectors_of("cbind(u, v, t) ~ 1", 2, "vmf"));
  all.push_back(vectors_of("cbind(i, j, l) ~ 1", 2, "mvbernoulli"));
  all.push_back(vectors_of("cbind(m, n, o) ~ x", 2, "mvpoisson"));
  all.push_back(vectors_of("cbind(m, n, o) ~ 1", 2, "multinomial"));
  all.push_back(vectors_of("cbind(m, n, o) ~ x", 2, "multinomial"));
  all.push_back(
      {.responses = {{"cbind(a, b) ~ x", {"mvt"}}, {"factor(f) ~ 1", {"multinomial"}}, {"o ~ x", {"poisson"}}},
       .gate = "~ w",
       .weights = "weight",
       .group = "g"});
  return all;
}

inline std::string trace_of(const Description& description) {
  const Response& first = description.responses[0];
  return first.formula + " " + first.families[0] + " " + first.covariance;
}

inline std::vector<double> estimates_of(const Model& model) {
  std::vector<double> theta(model.summary().coefficients.size());
  std::ranges::transform(model.summary().coefficients, theta.begin(), &Coefficient::estimate);
  return theta;
}

inline Coefficient labelled(const Model& model, const std::string& label) {
  const auto found = std::ranges::find(model.summary().coefficients, label, &Coefficient::label);
  return found != model.summary().coefficients.end() ? *found : throw std::out_of_range(label);
}

/// Row after row.
inline std::vector<double> response_gradient_of(const Objective& objective, std::span<const double> theta) {
  const auto columns = std::ssize(objective.response_names());
  std::vector<double> gradient(objective.rows() * columns, NAN);
  objective.response_gradient(theta, OutputArray::row_major(gradient.data(), objective.rows(), columns));
  return gradient;
}

}  // namespace cumix::testing
