// The mixing weights and the coefficients.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include <array>
#include <map>
#include "host/report/figures.hpp"

namespace cumix::drawing {
namespace {

constexpr std::size_t most_terms = 16;
constexpr std::size_t most_parameters = 8;

Figure weights_figure(const Fitted& fitted) {
  Figure figure{"weights", "Mixing weights", "The mean probability of each component."};
  for (const auto [k, weight] : fitted.summary.mixing_weights | std::views::enumerate) {
    const auto place = static_cast<double>(k + 1);
    add_box(figure.layers.emplace_back(layer_of(Mark::area, static_cast<int>(k + 1))), place - 0.4, 0, place + 0.4,
            weight);
  }
  fit_axes(figure, "component", "weight", true);
  figure.y.low = 0;
  return figure;
}

/// One term's coefficients in all components.
struct TermRow {
  std::string name;
  std::vector<const Coefficient*> coefficients;
  double unit = 1;

  /// An interval that is all but endless would leave nothing of the others.
  [[nodiscard]] Range range() const {
    double narrowest = NAN;
    Range estimates;
    for (const Coefficient* own : coefficients) {
      estimates.include(own->estimate);
      narrowest = std::fmin(narrowest, own->upper.value_or(NAN) - own->lower.value_or(NAN));
    }
    const double reach = std::fmax(3 * std::fmax(-estimates.low, estimates.high), 5 * narrowest);
    Range all = estimates;
    for (const Coefficient* own : coefficients) {
      all.include(std::max(own->lower.value_or(own->estimate), estimates.low - reach));
      all.include(std::min(own->upper.value_or(own->estimate), estimates.high + reach));
    }
    return {all.low / unit, all.high / unit};
  }
  [[nodiscard]] double size() const { return std::fmax(-range().low, range().high); }
};

/// Terms have units of their own, so one that would be a speck beside the largest is drawn enlarged.
void choose_units(std::vector<TermRow>& rows) {
  const double largest = std::ranges::max(rows | std::views::transform(&TermRow::size));
  for (TermRow& row : rows) {
    const double ratio = largest / row.size();
    const int power = ratio > 30 && ratio < 1e300 ? static_cast<int>(std::log10(ratio)) : 0;
    row.unit = std::pow(10.0, -power);
    row.name = power > 0 ? fmt::format("{} ×{:g}", shortened(row.name, 22), 1 / row.unit) : shortened(row.name, 28);
  }
}

/// Those of one parameter.
Figure coefficients_figure(const Fitted& fitted, const std::vector<const Coefficient*>& coefficients) {
  const std::string& parameter = coefficients[0]->parameter;
  const std::string& response = coefficients[0]->response;
  const bool one_response =
      std::ranges::all_of(coefficients, [&](const Coefficient* own) { return own->response == response; });
  const std::string subject = parameter == "logit" && response == "gate" ? "the gate"
                              : one_response && response != "*"          ? parameter + " of " + shortened(response)
                                                                         : parameter;
  Figure figure{"coefficients", "Coefficients of " + subject, "On the link scale."};
  std::vector<TermRow> rows;
  std::map<int, std::array<Layer, 2>> layers;
  for (const Coefficient* own : coefficients) {
    const std::string name = one_response                 ? own->term
                             : own->term == "(Intercept)" ? own->response
                                                          : own->response + ": " + own->term;
    const auto row = std::ranges::find(rows, name, &TermRow::name);
    if (row != rows.end() || rows.size() <= most_terms) {
      (row != rows.end() ? *row : rows.emplace_back(name)).coefficients.push_back(own);
      layers.try_emplace(own->component, std::array{layer_of(Mark::line, own->component),
                                                    layer_of(Mark::points, own->component,
                                                             component_name(fitted.structure, own->component))});
    }
  }
  if (std::ranges::any_of(coefficients, [](const Coefficient* own) { return own->lower.has_value(); })) {
    figure.caption += fmt::format(" The lines are {:g}% confidence intervals.", 100 * fitted.summary.level);
  }
  if (rows.size() > most_terms) {
    rows.pop_back();
    figure.caption += fmt::format(" These are the first {} terms.", most_terms);
  }
  std::ranges::reverse(rows);
  choose_units(rows);
  if (std::ranges::min(rows, {}, &TermRow::unit).unit < 1) {
    figure.caption += " A term with × is drawn multiplied by that number.";
  }
  Range range;
  for (const auto [place, row] : rows | std::views::enumerate) {
    range.include(row.range().low);
    range.include(row.range().high);
    for (const Coefficient* own : row.coefficients) {
      const auto layer = layers.find(own->component);
      const double y = static_cast<double>(place) - 0.7 * dodge(std::distance(layers.begin(), layer), layers.size());
      add_segment(layer->second[0], own->lower.value_or(NAN) / row.unit, y, own->upper.value_or(NAN) / row.unit, y);
      add_point(layer->second[1], own->estimate / row.unit, y);
    }
  }
  figure.layers.push_back(guide(0, -1, 0, static_cast<double>(rows.size())));
  figure.layers.append_range(layers | std::views::values | std::views::join);
  figure.x = number_axis("estimate", range);
  figure.y = level_axis(one_response ? "term" : "response and term",
                        rows | std::views::transform(&TermRow::name) | std::ranges::to<std::vector>(), 32);
  return figure;
}

}  // namespace

void add_estimates(const Fitted& fitted, Figures& all) {
  if (fitted.summary.n > 0 && fitted.structure.components > 1) {
    all.figures.push_back(weights_figure(fitted));
  }
  const std::vector<int> components = shown_components(fitted, fitted.structure.components);
  std::vector<std::vector<const Coefficient*>> parameters;
  for (const Coefficient& own : fitted.summary.coefficients) {
    const bool left_out = own.estimate == 0 && own.penalty.ends_with("lasso");
    if (!own.block.empty() || left_out || (own.component > 0 && !std::ranges::contains(components, own.component))) {
      continue;
    }
    const auto known =
        std::ranges::find(parameters, own.parameter, [](const auto& list) { return list[0]->parameter; });
    (known != parameters.end() ? *known : parameters.emplace_back()).push_back(&own);
  }
  for (const std::vector<const Coefficient*>& coefficients : parameters | std::views::take(most_parameters)) {
    // A lone intercept is compared with nothing, and those of the gate say no more than the weights.
    const bool constant =
        std::ranges::all_of(coefficients, [](const Coefficient* own) { return own->term == "(Intercept)"; });
    if (!constant || (coefficients.size() > 1 && coefficients[0]->parameter != "logit")) {
      all.figures.push_back(coefficients_figure(fitted, coefficients));
    }
  }
}

}  // namespace cumix::drawing
