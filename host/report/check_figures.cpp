// Whether the responses are as the model says.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>

#include "host/inference/distributions.hpp"
#include "host/report/figures.hpp"
#include "kernels/parallel.hpp"

namespace cumix::drawing {
namespace {

double total_of(std::span<const double> weights) { return std::reduce(weights.begin(), weights.end()); }

std::vector<Row> ascending(std::span<const double> values) {
  std::vector<Row> order(values.size());
  std::ranges::iota(order, 0);
  std::erase_if(order, [&](Row row) { return std::isnan(values[row]); });
  std::ranges::stable_sort(order, {}, [&](Row row) { return values[row]; });
  return order;
}

/// By edge and then by component: how many of the rows are expected to be in it and at or below the edge.
std::vector<std::vector<double>> expected_below(const ShownRows& rows, int response, std::span<const double> edges) {
  const int components = rows.fitted.structure.components;
  const bool alike = rows.fitted.structure.design.columns.empty() && rows.fitted.structure.covariates == 0 &&
                     !rows.fitted.structure.has_trials(response);
  // Rows are drawn in proportion to their weight, and each then counts the same.
  const Row wanted = alike ? 1 : std::clamp(12'000 / components, 200, 4000);
  const double total = total_of(rows.weights());
  std::vector<Row> picks;
  std::vector<double> shares;
  double sum = 0;
  for (Row row = 0, drawn = 0; row < rows.count(); ++row) {
    sum += rows.weights()[row];
    const auto reached = std::llround(sum / total * static_cast<double>(wanted));
    if (rows.count() <= wanted || reached > drawn) {
      picks.push_back(row);
      shares.push_back(rows.count() <= wanted
                           ? rows.weights()[row]
                           : total * static_cast<double>(reached - drawn) / static_cast<double>(wanted));
      drawn = reached;
    }
  }
  const ComponentLaws laws(rows.fitted, rows.table().gather(picks), response, rows.hardware);
  std::vector below(edges.size(), std::vector<double>(components));
  for_each_index(edges.size(), 200.0 * components * static_cast<double>(picks.size()), rows.hardware.threads,
                 [&](std::size_t edge) {
                   for (int k = 0; k < components; ++k) {
                     for (Row row = 0; row < std::ssize(picks); ++row) {
                       const double weight = shares[row] * laws.weight(k, row);
                       below[edge][k] += weight > 0 ? weight * laws.probability(k, row, edges[edge]) : 0;
                     }
                   }
                 });
  return below;
}

/// Bin i takes what is above origin + i width, up to the next such edge.
struct Bins {
  double origin = 0;
  double width = 1;
  int count = 1;
};

Bins bins_of(Range range, bool continuous, Row rows) {
  if (!continuous) {
    const double width = std::ceil((range.high - range.low + 1) / 100);
    return {range.low - 1, width, static_cast<int>(std::ceil((range.high - range.low + 1) / width))};
  }
  const auto count = static_cast<int>(std::clamp(1.5 * std::sqrt(rows), 10.0, 50.0));
  const double span = range.high > range.low ? range.high - range.low : 1 + std::fabs(range.low);
  const double width = span / (count - 1);
  return {range.low - width / 2, width, count};
}

/// A continuous response has the expected count of a bin that slides along, and so a smooth curve.
Figure histogram(const ShownRows& rows, int response, std::span<const double> y) {
  const Structure& structure = rows.fitted.structure;
  const bool continuous = structure.families[response][0]->traits.continuous();
  const Bins bins = bins_of(bulk_range(y), continuous, rows.count());
  const double shift = continuous ? 0 : 0.5;
  const auto height = [&](double count) { return continuous ? count : std::sqrt(std::fmax(count, 0)); };
  const std::string name = rows.response_name(response);
  Figure figure{continuous ? "distribution" : "counts", fmt::format("Observed and expected {}", name),
                "The bars count the rows. The model expects the black curve, which is the sum of its components'."};
  figure.caption += !continuous && bins.width > 1 ? fmt::format(" A bar spans {} values.", bins.width) : "";
  std::vector<double> counts(bins.count);
  Row beyond = 0;
  for (const auto [value, weight] : std::views::zip(y, rows.weights())) {
    if (const double bin = std::ceil((value - bins.origin) / bins.width) - 1; bin >= 0 && bin < bins.count) {
      counts[static_cast<std::size_t>(bin)] += weight;
    } else {
      ++beyond;
    }
  }
  figure.caption += beyond > 0 ? fmt::format(" Rows beyond the axes: {}.", beyond) : "";
  Layer& bars = figure.layers.emplace_back(layer_of(Mark::area, 0, "observed"));
  bars.opacity = 0.3;
  for (int bin = 0; bin < bins.count; ++bin) {
    const double left = bins.origin + shift + bin * bins.width;
    add_box(bars, left + 0.04 * bins.width, 0, left + 0.96 * bins.width, height(counts[bin]));
  }

  const int steps = continuous ? 3 : 1;
  std::vector<double> edges;
  for (int edge = 0; edge <= bins.count * steps; ++edge) {
    edges.push_back(bins.origin + edge * bins.width / steps);
  }
  const std::vector<std::vector<double>> below = expected_below(rows, response, edges);
  const auto add_curve = [&](Layer curve, auto expected) {
    for (std::size_t edge = 0; edge + steps < edges.size(); ++edge) {
      add_point(curve, edges[edge] + shift + bins.width / 2,
                height(expected(below[edge + steps]) - expected(below[edge])));
    }
    figure.layers.push_back(std::move(curve));
  };
  for (const int k :
       structure.components > 1 ? shown_components(rows.fitted, structure.components) : std::vector<int>()) {
    add_curve(layer_of(Mark::line, k, component_name(structure, k)), [&](const auto& own) { return own[k - 1]; });
  }
  add_curve({.mark = Mark::line, .label = "expected", .colour = "#000000", .size = 1.5, .dashed = continuous},
            total_of);
  if (!continuous) {
    add_curve({.colour = "#000000", .size = 4}, total_of);
  }
  fit_axes(figure, name, "rows", !continuous);
  if (!continuous) {
    figure.y = root_axis("rows, on a square-root scale", std::pow(range_of(figure.layers, &Layer::y).high, 2));
  }
  figure.y.low = 0;
  return figure;
}

Figure quantile_figure(const ShownRows& rows, int response, std::span<const double> residuals) {
  Figure figure{"quantiles", fmt::format("Q-Q plot of the residuals of {}", rows.response_name(response)),
                "Quantile residuals, which follow the dashed line if the model is right."};
  Layer points = layer_of(Mark::points, 0);
  points.size = 4;
  const double total = total_of(rows.weights());
  double sum = 0;
  double last = -INFINITY;
  // Neighbours that could not be told apart are left out, which keeps the rows in the tails.
  for (const Row row : ascending(residuals)) {
    const double share = std::clamp((sum + rows.weights()[row] / 2) / total, 1e-12, 1 - 1e-12);
    sum += rows.weights()[row];
    if (share > last) {
      const double z = std::copysign(central_normal_quantile(std::fabs(2 * share - 1)), share - 0.5);
      add_point(points, z, std::clamp(residuals[row], -10.0, 10.0));
      last = std::erfc(-(z + 0.01) / std::numbers::sqrt2) / 2;
    }
  }
  if (std::ranges::any_of(residuals, [](double residual) { return std::fabs(residual) > 10; })) {
    figure.caption += " Those beyond 10 are drawn at 10.";
  }
  const Range range = range_of({&points, 1}, &Layer::x);
  figure.layers = {guide(range.low, range.low, range.high, range.high), std::move(points)};
  fit_axes(figure, "normal quantile", "residual");
  return figure;
}

/// The histogram of the probability integral transform.
Figure calibration_figure(const ShownRows& rows, int response, std::span<const double> residuals) {
  const int bins = rows.count() < 1000 ? 10 : 20;
  const double total = total_of(rows.weights());
  std::vector<double> ratios(bins);
  double squares = 0;
  for (const auto [residual, weight] : std::views::zip(residuals, rows.weights())) {
    if (const double level = std::erfc(-residual / std::numbers::sqrt2) / 2; !std::isnan(level)) {
      ratios[std::min(static_cast<int>(level * bins), bins - 1)] += weight / total * bins;
      squares += std::pow(weight / total, 2);
    }
  }
  Figure figure{"calibration", fmt::format("Calibration of {}", rows.response_name(response)),
                "Where each response falls in its predicted distribution. With a right model 19 of 20 bars end between "
                "the dashed lines. A U shape means that the predictions are too narrow, and a hump too wide."};
  Layer bars = layer_of(Mark::area, 0);
  bars.opacity = 0.4;
  for (int bin = 0; bin < bins; ++bin) {
    add_box(bars, (bin + 0.04) / bins, 0, (bin + 0.96) / bins, ratios[bin]);
  }
  const double margin = central_normal_quantile(0.95) * std::sqrt((bins - 1) * squares);
  figure.layers = {std::move(bars), guide(0, 1 + margin, 1, 1 + margin),
                   guide(0, std::fmax(1 - margin, 0), 1, std::fmax(1 - margin, 0))};
  fit_axes(figure, "predicted probability of a lower response", "observed over expected rows");
  figure.y.low = 0;
  return figure;
}

/// Of a response that is 0 or 1, or a share of trials: the observed share in ten runs of the predicted one.
Figure reliability_figure(const ShownRows& rows, int response, std::span<const double> y) {
  const Output mean{Output::Kind::mean, response};
  const std::vector<double> trials = trials_in(rows.fitted.structure, response, rows.table());
  std::vector<double> chances = rows.predict(rows.table(), {&mean, 1}).values;
  std::ranges::transform(chances, trials, chances.begin(), std::divides());
  const double total = std::inner_product(trials.begin(), trials.end(), rows.weights().begin(), 0.0);
  Layer points = layer_of(Mark::points, 0);
  Layer intervals = layer_of(Mark::line, 0);
  intervals.size = 1;
  double weight = 0;
  double expected = 0;
  double observed = 0;
  const std::vector<Row> order = ascending(chances);
  for (const auto [i, row] : order | std::views::enumerate) {
    weight += rows.weights()[row] * trials[row];
    expected += rows.weights()[row] * trials[row] * chances[row];
    observed += rows.weights()[row] * y[row];
    if (i + 1 == order.size() || (weight >= total / 10 && chances[order[i + 1]] > chances[row])) {
      const double chance = expected / weight;
      const double margin = central_normal_quantile(0.95) * std::sqrt(chance * (1 - chance) / weight);
      add_point(points, chance, observed / weight);
      add_segment(intervals, chance, std::fmax(chance - margin, 0), chance, std::fmin(chance + margin, 1));
      weight = expected = observed = 0;
    }
  }
  return {"calibration",
          fmt::format("Calibration of {}", rows.response_name(response)),
          "Rows in up to ten sets, by their predicted probability. With a right model and independent trials, 19 of 20 "
          "points lie on their upright lines.",
          number_axis("predicted probability", {0, 1}),
          number_axis("observed share", {0, 1}),
          {guide(0, 0, 1, 1), std::move(intervals), std::move(points)}};
}

}  // namespace

void add_checks(const ShownRows& rows, Figures& all) {
  const Structure& structure = rows.fitted.structure;
  for (int response = 0; response < rows.shown_responses(); ++response) {
    const Family& family = *structure.families[response][0];
    const std::vector<double> y = rows.response(response);
    const bool binary =
        &family == &category_family() || (family.traits.support >= Support::binary && family.traits.has_moments &&
                                          std::ranges::max(trials_in(structure, response, rows.table())) <= 1);
    if (binary) {
      // Without covariates it would be one point.
      if (Figure figure = reliability_figure(rows, response, y); figure.layers.back().x.size() > 1) {
        all.figures.push_back(std::move(figure));
      }
    } else if (ComponentLaws::exist(structure, response)) {
      const Output residual{Output::Kind::functional, response, Functional::residual};
      const Predictions residuals = rows.predict(rows.table(), {&residual, 1});
      all.figures.push_back(histogram(rows, response, y));
      all.figures.push_back(quantile_figure(rows, response, residuals.column(0)));
      all.figures.push_back(calibration_figure(rows, response, residuals.column(0)));
    }
  }
}

}  // namespace cumix::drawing
