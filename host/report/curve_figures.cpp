// The responses and the mixing weights along one covariate at a time.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include <map>
#include "host/formula/table_view.hpp"
#include "host/predict/needs.hpp"
#include "host/report/figures.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"

namespace cumix::drawing {
namespace {

using Kind = Output::Kind;

constexpr std::size_t most_covariates = 4;
constexpr std::size_t most_levels = 12;
constexpr std::size_t most_named = 12;
constexpr int grid_points = 121;

/// One covariate as the horizontal axis.
struct Sweep {
  std::string name;
  bool factor = false;
  std::vector<double> cells;   ///< The values at which to predict.
  std::vector<double> places;  ///< Where those are on the axis.
  std::vector<double> rows;    ///< Where the rows are; for a factor, at their level.
  Figure::Axis axis;
};

bool is_numeric_factor(const Design& design, const std::string& name) {
  return std::ranges::any_of(design.numeric_factors, [&](const NumericFactor& factor) {
    return std::ranges::contains(variables_of(design, {&factor.value, 1}), name);
  });
}

/// None for a factor with too many levels to show.
std::optional<Sweep> sweep_of(const ShownRows& rows, const std::string& name) {
  const Design& design = rows.fitted.structure.design;
  const Table::Column& column = rows.table().columns()[rows.table().index_of(name)];
  Sweep sweep{.name = name, .rows = rows.cells(name)};
  std::set<double> distinct;
  for (std::size_t i = 0; i < sweep.rows.size() && distinct.size() <= most_levels; ++i) {
    distinct.insert(sweep.rows[i]);
  }
  const Variable& variable = *std::ranges::find(design.variables, name, &Variable::name);
  sweep.factor =
      column.text || variable.coded() || variable.open || is_numeric_factor(design, name) || distinct.size() <= 2;
  if (!sweep.factor) {
    const Range range = bulk_range(sweep.rows);
    // A covariate with a density may have to be a count.
    const bool whole = rows.fitted.structure.covariates > 0 &&
                       std::ranges::all_of(sweep.rows, [](double x) { return x == std::floor(x); });
    for (int i = 0; i < grid_points; ++i) {
      const double x = std::lerp(range.low, range.high, i / (grid_points - 1.0));
      sweep.cells.push_back(whole ? std::round(x) : x);
    }
    sweep.places = sweep.cells;
    sweep.axis = number_axis(name, range);
    return sweep;
  }
  if (distinct.size() > most_levels) {
    return std::nullopt;
  }
  const auto label = [&](double cell) {
    const std::string text = column.text ? column.dictionary[static_cast<std::size_t>(cell)] : fmt::format("{}", cell);
    return !variable.text || formula::are_truths(variable.levels) ? formula::truth_level(text) : text;
  };
  sweep.cells.assign_range(distinct);
  if (column.text) {
    std::ranges::sort(sweep.cells, {}, label);
    sweep.cells.erase(std::ranges::unique(sweep.cells, {}, label).begin(), sweep.cells.end());
  }
  std::map<double, double> places;
  for (const double cell : distinct) {
    places[cell] = static_cast<double>(std::ranges::find(sweep.cells, label(cell), label) - sweep.cells.begin());
  }
  for (double& cell : sweep.rows) {
    cell = places[cell];
  }
  sweep.axis = level_axis(name, sweep.cells | std::views::transform(label) | std::ranges::to<std::vector>(),
                          54 / sweep.cells.size());
  sweep.places = sweep.axis.ticks;
  return sweep;
}

std::vector<std::string> covariates_of(const Structure& structure, const std::vector<Output>& outputs) {
  return variables_of(structure.design, Needs(structure, unnamed_columns(outputs)).covariates());
}

/// Those of the covariates that were asked for; or else the first few, with numbers before factors.
std::vector<Sweep> sweeps_of(const ShownRows& rows, std::vector<std::string> covariates,
                             std::span<const std::string> along, Figures& all) {
  std::erase_if(covariates,
                [&](const std::string& name) { return !along.empty() && !std::ranges::contains(along, name); });
  std::ranges::stable_partition(
      covariates, [&](const std::string& name) { return !rows.table().columns()[rows.table().index_of(name)].text; });
  const auto note = [&](const std::string& text) {
    all.notes.insert(all.notes.end(), std::ranges::contains(all.notes, text) ? 0 : 1, text);
  };
  std::vector<Sweep> sweeps;
  for (const std::string& name : covariates) {
    if (along.empty() && sweeps.size() == most_covariates) {
      note(fmt::format("Curves follow {} of the covariates; --along names others.", most_covariates));
      break;
    }
    if (std::optional<Sweep> sweep = sweep_of(rows, name)) {
      sweeps.push_back(std::move(*sweep));
    } else if (!along.empty()) {
      note(fmt::format("{} has over {} levels, which are too many to draw along.", shortened(name), most_levels));
    }
  }
  return sweeps;
}

/// A line along a number, and points at the levels of a factor, where it is the i-th of `count` side by side.
Layer trace_of(const Sweep& sweep, std::span<const double> values, int component, std::size_t i, std::size_t count) {
  Layer layer = layer_of(sweep.factor ? Mark::points : Mark::line, component);
  layer.size *= sweep.factor ? 1.6 : 1;
  for (std::size_t point = 0; point < values.size(); ++point) {
    add_point(layer, sweep.places[point] + (sweep.factor ? dodge(i, count) : 0), values[point]);
  }
  return layer;
}

Layer band_of(const Sweep& sweep, const ComponentLaws& laws, int component, double shift) {
  std::vector<double> lower;
  std::vector<double> upper;
  for (Row point = 0; point < std::ssize(sweep.cells); ++point) {
    lower.push_back(laws.quantile(component - 1, point, (1 - band_probability) / 2) / laws.trials(point));
    upper.push_back(laws.quantile(component - 1, point, (1 + band_probability) / 2) / laws.trials(point));
  }
  Layer band = layer_of(sweep.factor ? Mark::line : Mark::area, component);
  if (!sweep.factor) {
    band.opacity = 0.16;
    add_band(band, sweep.places, lower, upper);
  }
  for (std::size_t level = 0; sweep.factor && level < lower.size(); ++level) {
    add_segment(band, sweep.places[level] + shift, lower[level], sweep.places[level] + shift, upper[level]);
  }
  return band;
}

/// Adds the bands, and returns the means, which go on top of the rows.
std::vector<Layer> draw_components(const ShownRows& rows, const Sweep& sweep, int response,
                                   std::span<const int> components, Figure& figure) {
  const Structure& structure = rows.fitted.structure;
  const Table grid = rows.typical(sweep.name, sweep.cells);
  const std::vector<double> trials = trials_in(structure, response, grid);
  std::optional<ComponentLaws> laws;
  if (ComponentLaws::exist(structure, response)) {
    laws.emplace(rows.fitted, grid, response, rows.hardware);
  }
  std::vector<Layer> means;
  bool banded = false;
  bool medians = false;
  for (const auto [i, component] : components | std::views::enumerate) {
    const FamilyTraits& traits = structure.families[response][component - 1]->traits;
    if (!traits.has_moments) {
      continue;
    }
    const Output mean{Kind::component_mean, (component - 1) * static_cast<int>(structure.families.size()) + response};
    std::vector<double> values = rows.predict(grid, {&mean, 1}).values;
    const bool has_mean = std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
    for (Row point = 0; point < std::ssize(values); ++point) {
      values[point] = (has_mean || !laws ? values[point] : laws->quantile(component - 1, point, 0.5)) / trials[point];
    }
    medians = medians || (!has_mean && laws);
    means.push_back(trace_of(sweep, values, component, i, components.size()));
    if (laws && (traits.continuous() || traits.support == Support::count || trials[0] > 1)) {
      figure.layers.push_back(band_of(sweep, *laws, component, dodge(i, components.size())));
      banded = true;
    }
  }
  if (!means.empty()) {
    figure.caption += fmt::format(" Each component has its mean{}{}.", medians ? " (or, lacking one, its median)" : "",
                                  banded ? " and the central 90% of its responses" : "");
  }
  return means;
}

constexpr std::string_view held_note = " The other covariates are at their medians or commonest levels";

Figure data_figure(const ShownRows& rows, const Sweep& sweep, int response, bool alone) {
  const Structure& structure = rows.fitted.structure;
  const std::vector<double> trials = trials_in(structure, response, rows.table());
  std::vector<double> y = rows.response(response);
  std::ranges::transform(y, trials, y.begin(), std::divides());
  const std::string name = rows.response_name(response);
  Figure figure{"data", fmt::format("{} along {}", name, shortened(sweep.name)),
                "Rows by their most probable component.", sweep.axis};
  const Range range = bulk_range(y);
  const std::vector<int> components = shown_components(rows.fitted, structure.k());
  std::vector<Layer> means;
  try {
    means = draw_components(rows, sweep, response, components, figure);
    figure.caption += alone ? "" : std::string(held_note) + ", so the rows scatter more widely.";
  } catch (const InputError&) {
    figure.caption += " There are no curves, since the model is not defined along the whole axis.";
  }
  // The axis makes some room for bands that reach past the rows.
  const Range bands = range_of(figure.layers, &Layer::y);
  const double room = 0.2 * (range.high - range.low);
  figure.y = number_axis(
      std::ranges::max(trials) > 1 ? name + " per trial" : name,
      {std::clamp(bands.low, range.low - room, range.low), std::clamp(bands.high, range.high, range.high + room)});
  std::vector<double> x = sweep.rows;
  const RandomKey jitter;
  for (Row row = 0; sweep.factor && row < rows.count(); ++row) {
    const auto place = std::ranges::find(components, rows.clusters()[row]) - components.begin();
    x[row] += dodge(place, components.size()) * (place < components.size() ? 1 : 0) +
              0.5 * (jitter.uniform(row) - 0.5) / static_cast<double>(components.size());
  }
  rows.scatter(x, y, figure);
  figure.layers.append_range(means);
  return figure;
}

std::vector<Output> gate_outputs(std::span<const int> components) {
  const auto output = [](int component) { return Output{Kind::gate, component - 1}; };
  return components | std::views::transform(output) | std::ranges::to<std::vector>();
}

Figure gate_figure(const ShownRows& rows, const Sweep& sweep, std::span<const int> components, bool alone) {
  Figure figure{"gate", fmt::format("Mixing weights along {}", shortened(sweep.name)),
                "The probability of each component before the response is seen.", sweep.axis,
                number_axis("mixing weight", {0, 1})};
  figure.caption += alone ? "" : std::string(held_note) + ".";
  try {
    const Predictions weights = rows.predict(rows.typical(sweep.name, sweep.cells), gate_outputs(components));
    for (const auto [i, component] : components | std::views::enumerate) {
      figure.layers.push_back(trace_of(sweep, weights.column(i), component, i, components.size()));
      figure.layers.back().label = component_name(rows.fitted.structure, component);
    }
  } catch (const InputError&) {
    figure.caption = "The weights are not defined along the whole axis.";
  }
  return figure;
}

void check_names(const Structure& structure, std::span<const std::string> along) {
  const std::vector<std::string> known = covariates_of(structure, {{Kind::cluster}});
  if (along.size() > most_named) {
    throw InputError(fmt::format("--along names {} covariates, but a page has room for {}", along.size(), most_named));
  }
  for (const std::string& name : along) {
    if (!std::ranges::contains(known, name)) {
      throw InputError(
          fmt::format("--along: the model has no covariate {}{}", in_quotes(name), did_you_mean(name, known)));
    }
  }
}

}  // namespace

void add_curves(const ShownRows& rows, std::span<const std::string> along, Figures& all) {
  const Structure& structure = rows.fitted.structure;
  check_names(structure, along);
  const std::vector<int> components = shown_components(rows.fitted, structure.components);
  const std::vector<std::string> of_gate = covariates_of(structure, gate_outputs(components));
  // So many named covariates leave room for one response only.
  for (int response = 0; response < (along.size() > most_covariates ? 1 : rows.shown_responses()); ++response) {
    std::vector<Output> means(structure.k());
    for (int k = 0; k < structure.k(); ++k) {
      means[k] = {Kind::component_mean, k * static_cast<int>(structure.families.size()) + response};
    }
    const std::vector<std::string> own = covariates_of(structure, means);
    const bool by_gate = own.empty() || !along.empty();
    for (const Sweep& sweep :
         sweeps_of(rows, by_gate ? covariates_of(structure, {{Kind::mean, response}}) : own, along, all)) {
      all.figures.push_back(data_figure(rows, sweep, response, own.empty() || own == std::vector{sweep.name}));
    }
  }
  if (structure.components > 1) {
    for (const Sweep& sweep : sweeps_of(rows, of_gate, along, all)) {
      all.figures.push_back(gate_figure(rows, sweep, components, of_gate.size() == 1));
    }
  }
}

}  // namespace cumix::drawing
