#include "host/report/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/table/text.hpp"

namespace cumix {
namespace {

/// One column of the effects: what `cell(effect, point)` gives, which is a number or text.
template <class CellOf>
Frame::Column effects_column(const Fitted& fitted, std::string name, CellOf cell) {
  Frame::Column column{std::move(name)};
  Dictionary words;
  for (const PartialEffect& effect : fitted.effects) {
    for (std::size_t i = 0; i < effect.size(); ++i) {
      if constexpr (const auto value = cell(effect, i); std::is_floating_point_v<decltype(value)>) {
        column.values.push_back(value);
      } else {
        column.values.push_back(value.empty() ? NAN : static_cast<double>(words.code(value)));
      }
    }
  }
  column.levels = words.take();
  return column;
}

/// Where each point lies in one variable. That is text if the variable has a random effect.
Frame::Column variable_column(const Fitted& fitted, const std::string& name) {
  const auto has = [&](const PartialEffect& effect) { return std::ranges::contains(effect.variables, name); };
  const auto number = [&](const PartialEffect& effect, std::size_t i) -> double {
    return has(effect) ? effect.point(i)[std::ranges::find(effect.variables, name) - effect.variables.begin()] : NAN;
  };
  if (std::ranges::none_of(fitted.effects, [&](const PartialEffect& e) { return has(e) && e.grid.empty(); })) {
    return effects_column(fitted, name, number);
  }
  return effects_column(fitted, name, [&](const PartialEffect& effect, std::size_t i) {
    return !has(effect) ? "" : effect.grid.empty() ? effect.levels[i] : fmt::format("{}", number(effect, i));
  });
}

}  // namespace

Frame covariance_table(const Fitted& fitted) {
  const std::vector<Coefficient>& coefficients = fitted.summary.coefficients;
  std::vector<int> shown = fitted.covered;
  if (shown.empty()) {
    shown.append_range(std::views::iota(0, static_cast<int>(coefficients.size())));
  }
  Frame table{std::ssize(shown), {{"coefficient"}}};
  for (const int j : shown) {
    table.columns[0].values.push_back(static_cast<double>(table.columns.size() - 1));
    table.columns[0].levels.push_back(coefficients[j].label);
    Frame::Column& column = table.columns.emplace_back(coefficients[j].label);
    for (const int i : shown) {
      column.values.push_back(fitted.covariance_of(i, j));
    }
  }
  return table;
}

Frame effects_table(const Fitted& fitted, double quantile) {
  using Effect = const PartialEffect&;
  Frame table;
  const auto add = [&](const char* name, auto cell) { table.columns.push_back(effects_column(fitted, name, cell)); };
  add("component", [](Effect e, std::size_t) { return e.component == 0 ? "shared" : std::to_string(e.component); });
  add("response", [](Effect e, std::size_t) { return e.response; });
  add("parameter", [](Effect e, std::size_t) { return e.parameter; });
  add("term", [](Effect e, std::size_t) { return e.term; });
  add("estimate", [](Effect e, std::size_t i) { return e.estimate[i]; });
  add("std_error", [](Effect e, std::size_t i) { return e.std_error[i]; });
  add("lower", [&](Effect e, std::size_t i) { return e.estimate[i] - quantile * e.std_error[i]; });
  add("upper", [&](Effect e, std::size_t i) { return e.estimate[i] + quantile * e.std_error[i]; });
  table.rows = std::ssize(table.columns[0].values);
  std::vector<std::string> variables;
  for (Effect effect : fitted.effects) {
    for (const std::string& name : effect.variables) {
      if (!std::ranges::contains(variables, name)) {
        Frame::Column column = variable_column(fitted, variables.emplace_back(name));
        while (std::ranges::contains(table.columns, column.name, &Frame::Column::name)) {
          column.name += '_';
        }
        table.columns.push_back(std::move(column));
      }
    }
  }
  return table;
}

}  // namespace cumix
