// Smooths, kernel terms and random effects.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "host/inference/distributions.hpp"
#include "host/report/figures.hpp"

namespace cumix::drawing {
namespace {

constexpr std::size_t most_figures = 24;
constexpr std::size_t most_places = 150;

using Effects = std::span<const PartialEffect* const>;

std::string title_of(const PartialEffect& effect) {
  return fmt::format(
      "{} in {}", shortened(effect.term),
      effect.response == "gate" ? "the gate" : effect.parameter + " of " + shortened(effect.response, 20));
}

/// A smooth of one variable, or the levels of a random effect in ascending order.
Figure curves_figure(const Fitted& fitted, Effects effects) {
  const PartialEffect& first = *effects[0];
  const bool smooth = !first.grid.empty();
  const bool named = !smooth && first.levels.size() <= 12;
  const double z = central_normal_quantile(fitted.summary.level);
  Figure figure{
      "effect", title_of(first),
      fmt::format("What the term adds to its predictor, with {:g}% {}.{}", 100 * fitted.summary.level,
                  named ? "intervals" : "bands", smooth || named ? "" : " Each component ranks the levels anew.")};
  std::vector<Layer> curves;
  for (const auto [i, effect] : effects | std::views::enumerate) {
    std::vector<std::size_t> order(effect->size());
    std::ranges::iota(order, 0);
    if (!smooth && !named) {
      std::ranges::sort(order, {}, [&](std::size_t level) { return effect->estimate[level]; });
    }
    Layer curve = layer_of(named ? Mark::points : Mark::line, effect->component,
                           component_name(fitted.structure, effect->component));
    Layer band = layer_of(named ? Mark::line : Mark::area, effect->component);
    std::vector<double> x;
    std::vector<double> lower;
    std::vector<double> upper;
    for (const std::size_t rank : thinned(order.size(), most_places)) {
      const std::size_t point = order[rank];
      x.push_back(smooth ? effect->grid[0][point] : static_cast<double>(rank) + (named ? dodge(i, effects.size()) : 1));
      lower.push_back(effect->estimate[point] - z * effect->std_error[point]);
      upper.push_back(effect->estimate[point] + z * effect->std_error[point]);
      add_point(curve, x.back(), effect->estimate[point]);
      if (named) {
        add_segment(band, x.back(), lower.back(), x.back(), upper.back());
      }
    }
    if (!named) {
      band.opacity = 0.2;
      add_band(band, x, lower, upper);
    }
    figure.layers.push_back(std::move(band));
    curves.push_back(std::move(curve));
  }
  figure.layers.append_range(curves);
  const std::string variable = first.variables.empty() ? "" : first.variables[0];
  fit_axes(figure, smooth ? variable : "levels of " + variable + ", by rank", "partial effect", !smooth);
  if (named) {
    figure.x = level_axis(variable, first.levels, 54 / std::max(first.levels.size(), 1UZ));
  }
  return figure;
}

/// A smooth of several variables, over the first two. Its classes run from blue through white to orange.
Figure surface_figure(const Fitted& fitted, const PartialEffect& effect) {
  constexpr std::array shades = {"#08467d", "#3f8cc4", "#a6cde6", "#f3f3f3", "#f8d08f", "#e69f00", "#9c5500"};
  Figure figure{"effect", fmt::format("{}, {}", title_of(effect), component_name(fitted.structure, effect.component)),
                "What the term adds to its predictor."};
  const std::vector<double>& x = effect.grid[0];
  const std::vector<double>& y = effect.grid[1];
  std::size_t first = 0;
  for (std::size_t axis = 2, stride = x.size() * y.size(); axis < effect.grid.size(); ++axis) {
    const std::vector<double>& values = effect.grid[axis];
    first += stride * (values.size() / 2);
    stride *= values.size();
    figure.caption += fmt::format(" {} is {:.4g}.", shortened(effect.variables[axis]), values[values.size() / 2]);
  }
  const auto slice = std::span(effect.estimate).subspan(first, x.size() * y.size());
  const double most = std::ranges::max(slice | std::views::transform([](double value) { return std::fabs(value); }));
  const double step = 2 * (most > 0 ? most : 1) / shades.size();
  for (const auto [i, shade] : shades | std::views::enumerate) {
    const double from = step * (static_cast<double>(i) - shades.size() / 2.0);
    figure.layers.push_back({Mark::area, fmt::format("{:.2g} to {:.2g}", from, from + step), shade});
  }
  const auto edge = [](const std::vector<double>& grid, std::size_t i) {
    return (grid[std::min(i, grid.size() - 1)] + grid[i > 0 ? i - 1 : 0]) / 2;
  };
  const auto shade_at = [&](std::size_t i, std::size_t j) {
    const double place = slice[j * x.size() + i] / step + shades.size() / 2.0;
    return place > 0 ? std::min(static_cast<std::size_t>(place), shades.size() - 1) : 0;
  };
  for (std::size_t j = 0; j < y.size(); ++j) {
    for (std::size_t start = 0, i = 1; i <= x.size(); ++i) {
      if (i == x.size() || shade_at(i, j) != shade_at(start, j)) {
        add_box(figure.layers[shade_at(start, j)], edge(x, start), edge(y, j), edge(x, i), edge(y, j + 1));
        start = i;
      }
    }
  }
  fit_axes(figure, effect.variables[0], effect.variables[1]);
  return figure;
}

}  // namespace

void add_effects(const Fitted& fitted, Figures& all) {
  const std::vector<int> components = shown_components(fitted, fitted.structure.components);
  std::vector<std::vector<const PartialEffect*>> panels;
  for (const PartialEffect& effect : fitted.effects) {
    if (effect.size() > 0 && (effect.component == 0 || std::ranges::contains(components, effect.component))) {
      const auto known = std::ranges::find_if(panels, [&](const auto& panel) {
        return effect.grid.size() < 2 && panel[0]->term == effect.term && panel[0]->parameter == effect.parameter &&
               panel[0]->response == effect.response;
      });
      (known != panels.end() ? *known : panels.emplace_back()).push_back(&effect);
    }
  }
  for (const std::vector<const PartialEffect*>& panel : panels | std::views::take(most_figures)) {
    all.figures.push_back(panel[0]->grid.size() < 2 ? curves_figure(fitted, panel) : surface_figure(fitted, *panel[0]));
  }
  if (panels.size() > most_figures) {
    all.notes.push_back(fmt::format("{} of {} partial effects are drawn; cumix summary --effects has all.",
                                    most_figures, panels.size()));
  }
}

}  // namespace cumix::drawing
