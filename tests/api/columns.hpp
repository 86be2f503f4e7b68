#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/api/support.hpp"

namespace cumix::testing {

/// Data with something for each kind of term, and models that use them all.
struct Assorted {
  explicit Assorted(int rows) {
    const TwoLines lines(rows);
    Simulator draws(5);
    const auto add = [&](const char* name, auto value) { numbers[name] = Simulator::column(rows, value); };
    add("y", [&](int i) { return 100 + 7 * lines.y[i]; });
    add("x", [&](int i) { return i % 50 == 7 ? NAN : 3 + 2 * lines.x[i]; });
    add("w", [&](int i) { return lines.w[i]; });
    add("count", [&](int) { return std::floor(4 * draws.uniform() * draws.uniform()); });
    add("cost", [&](int i) { return i % 4 == 0 ? 0 : std::exp(draws.normal()); });
    add("id", [&](int i) { return 1000 - i % 37; });
    add("of_id", [&](int i) { return i % 37 % 3 + 1; });
    add("many", [&](int i) { return 5 * (i % 113); });
    add("others", [&](int) { return std::floor(105 * draws.uniform()); });
    add("label", [&](int i) { return i % 9 == 0 ? i % 2 + 1 : NAN; });
    add("kind", [&](int i) { return i % 31 == 0 ? -1 : i % 7 % 3; });
  }

  /// `place` gives the column that holds some values. `kind` is text.
  [[nodiscard]] Data data(const std::function<Column(const std::vector<double>&)>& place = borrowed) const {
    Data all;
    for (const auto& [name, values] : numbers) {
      Column column = place(values);
      if (name == "kind") {
        column.levels = {"pear", "apple", "fig", "unused"};
      }
      all.add(name, column);
    }
    return all;
  }

  static Column borrowed(const std::vector<double>& values) { return {Array::vector(values)}; }

  static std::vector<Description> models() {
    return {{.responses = {{"y ~ poly(x, 2) + kind", {"normal"}, {"sigma ~ w"}}}, .gate = "~ w"},
            {.responses = {{"y ~ 0 + shared(x) + offset(w)", {"normal", "logistic"}}}, .known = "label"},
            {.responses = {{"y ~ x"}, {"count ~ factor(of_id)", {"poisson"}, {}, {"mu=sqrt"}}},
             .gate = "~ of_id",
             .weights = "of_id",
             .group = "id"},
            {.responses = {{"cost ~ s(w, k = 5)", {"gamma"}}}, .k = 1, .gate = "~ x", .inflate = {0}},
            {.responses = {{"y ~ x + factor(many) + factor(others)", {"normal", "uniform"}}}},
            {.responses = {{"y ~ ri(many, by = w)"}}, .k = 1, .inflate = {100}}};
  }

  /// A point at which every row is possible.
  static std::vector<double> theta_for(const Objective& objective) {
    Simulator draws(3);
    std::vector<double> theta;
    for (const std::string& name : objective.names()) {
      const bool intercept = name.ends_with("(Intercept)");
      const double centre = name.contains("sigma") ? 4 : name.starts_with("count") ? 1 : 0;
      theta.push_back((intercept ? centre : 0) + 0.05 * draws.normal());
    }
    return theta;
  }

  std::map<std::string, std::vector<double>> numbers;
};

}  // namespace cumix::testing
