// The mixing weights and the coefficients.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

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

/// Those of one parameter.
Figure coefficients_figure(const Fitted& fitted, const std::vector<const Coefficient*>& coefficients) {
  const Structure& structure = fitted.structure;
  const std::string& parameter = coefficients[0]->parameter;
  const bool one_response = std::ranges::all_of(
      coefficients, [&](const Coefficient* own) { return own->response == coefficients[0]->response; });
  const auto name_of = [&](const Coefficient* own) {
    return one_response ? own->term : own->term == "(Intercept)" ? own->response : own->response + ": " + own->term;
  };
  std::vector<std::string> names;
  std::vector<int> components;
  bool cut = false;
  for (const Coefficient* own : coefficients) {
    const bool fresh = !std::ranges::contains(names, name_of(own));
    cut = cut || (fresh && names.size() == most_terms);
    names.insert(names.end(), fresh && !cut ? 1 : 0, name_of(own));
    components.insert(components.end(), std::ranges::contains(components, own->component) ? 0 : 1, own->component);
  }
  std::ranges::sort(components);
  std::ranges::reverse(names);
  Figure figure{"coefficients",
                one_response && coefficients[0]->response != "gate"
                    ? fmt::format("Coefficients of {} of {}", parameter, shortened(coefficients[0]->response))
                : one_response ? "Coefficients of the gate"
                               : fmt::format("Coefficients of {}", parameter),
                "On the link scale."};
  if (std::ranges::any_of(coefficients, [](const Coefficient* own) { return own->lower.has_value(); })) {
    figure.caption += fmt::format(" The lines are {:g}% confidence intervals.", 100 * fitted.summary.level);
  }
  figure.caption += cut ? fmt::format(" These are the first {} terms.", most_terms) : "";
  figure.layers.push_back(guide(0, -1, 0, static_cast<double>(names.size())));
  Range estimates;
  std::vector<double> ends;
  for (const auto [i, component] : components | std::views::enumerate) {
    Layer intervals = layer_of(Mark::line, component);
    Layer points = layer_of(Mark::points, component, component_name(structure, component));
    for (const Coefficient* own : coefficients) {
      const auto place = own->component == component ? std::ranges::find(names, name_of(own)) : names.end();
      if (place != names.end()) {
        const double y = static_cast<double>(place - names.begin()) - 0.7 * dodge(i, components.size());
        add_point(points, own->estimate, y);
        add_segment(intervals, own->lower.value_or(NAN), y, own->upper.value_or(NAN), y);
        estimates.include(own->estimate);
      }
    }
    ends.append_range(intervals.x);
    figure.layers.append_range(std::array{std::move(intervals), std::move(points)});
  }
  // An interval that is all but endless would leave nothing of the others.
  const double reach = 3 * std::fmax(std::fabs(estimates.low), std::fabs(estimates.high));
  Range range = estimates;
  for (const double end : ends) {
    range.include(reach > 0 ? std::clamp(end, estimates.low - reach, estimates.high + reach) : end);
  }
  figure.x = number_axis("estimate", range);
  figure.y = level_axis(one_response ? "term" : "response and term", names, 22);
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
    all.figures.push_back(coefficients_figure(fitted, coefficients));
  }
}

}  // namespace cumix::drawing
