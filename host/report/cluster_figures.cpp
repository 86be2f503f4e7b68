// How the rows fall into components.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "host/report/figures.hpp"

namespace cumix::drawing {
namespace {

using Kind = Output::Kind;

/// The components' means of some responses in a typical row, by component and then by response.
Predictions typical_means(const ShownRows& rows, std::span<const int> components, int first, int count) {
  std::vector<Output> outputs;
  for (const int component : components) {
    for (int response = first; response < first + count; ++response) {
      outputs.push_back(
          {Kind::component_mean, (component - 1) * static_cast<int>(rows.fitted.structure.families.size()) + response});
    }
  }
  return rows.predict(rows.typical(), outputs);
}

/// The squared distance within which two of the columns lie with the band's probability: a quantile of chi-squared, or
/// for a t of twice F, both of which have a closed form for two dimensions.
double squared_radius(std::optional<double> df) {
  const double normal = -2 * std::log1p(-band_probability);
  return df ? *df * std::expm1(normal / *df) : normal;
}

/// Of columns a and b of a vector.
void add_ellipse(const ShownRows& rows, const VectorResponse& vector, const Ellipsoid& shape, int a, int b,
                 Figure& figure) {
  const Structure& structure = rows.fitted.structure;
  const auto parameter = [&](int response, Role::Extra extra) -> std::optional<double> {
    const auto role = std::ranges::find_if(structure.roles, [&](const Role& own) {
      return own.component == shape.component - 1 && own.response == response && own.extra == extra;
    });
    const Output output{Kind::parameter, static_cast<int>(role - structure.roles.begin())};
    return role != structure.roles.end() ? std::optional(rows.predict(rows.typical(), {&output, 1}).values[0])
                                         : std::nullopt;
  };
  const double x = parameter(vector.first + a, Role::Extra::none).value();
  const double y = parameter(vector.first + b, Role::Extra::none).value();
  const double radius = std::sqrt(squared_radius(parameter(vector.last(), Role::Extra::df)));
  const double lag = std::acos(shape.correlation.empty() ? 0 : shape.correlation[a * shape.sd.size() + b]);
  Layer outline = layer_of(Mark::line, shape.component);
  constexpr int steps = 72;
  for (int step = 0; step <= steps; ++step) {
    const double angle = 2 * std::numbers::pi * step / steps;
    add_point(outline, x + radius * shape.sd[a] * std::cos(angle), y + radius * shape.sd[b] * std::cos(angle - lag));
  }
  figure.layers.push_back(std::move(outline));
}

Figure pair_figure(const ShownRows& rows, int a, int b) {
  const Structure& structure = rows.fitted.structure;
  const std::vector<double> x = rows.response(a);
  const std::vector<double> y = rows.response(b);
  Figure figure{"pair", fmt::format("{} against {}", rows.response_name(b), rows.response_name(a)),
                "Rows by their most probable component.", number_axis(rows.response_name(a), bulk_range(x)),
                number_axis(rows.response_name(b), bulk_range(y))};
  rows.scatter(x, y, figure);
  const VectorResponse* const vector = structure.vector_of(a);
  if (vector == nullptr || vector != structure.vector_of(b)) {
    return figure;
  }
  const std::size_t before = figure.layers.size();
  const std::vector<int> components = shown_components(rows.fitted, structure.k());
  bool moves = false;
  for (const Ellipsoid& shape : rows.fitted.summary.ellipsoids) {
    if (shape.responses.front() == structure.design.responses[vector->first].name &&
        std::ssize(shape.sd) == vector->dimension && std::ranges::contains(components, shape.component)) {
      add_ellipse(rows, *vector, shape, a - vector->first, b - vector->first, figure);
      moves = moves || shape.mean.empty();
    }
  }
  if (figure.layers.size() > before) {
    figure.caption += fmt::format(" Each ellipse holds 90% of its component{}.",
                                  moves ? ", with the covariates at their medians or commonest levels" : "");
  }
  return figure;
}

/// Of the first few continuous responses from `first` on.
void add_pairs(const ShownRows& rows, int first, int end, Figures& all) {
  std::vector<int> responses;
  for (int response = first; response < end && responses.size() < ShownRows::most_responses; ++response) {
    if (const Family* family = rows.fitted.structure.families[response][0];
        family->traits.support <= Support::count && family != &category_family()) {
      responses.push_back(response);
    }
  }
  for (std::size_t b = 1; b < responses.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a) {
      all.figures.push_back(pair_figure(rows, responses[a], responses[b]));
    }
  }
}

Figure profile_figure(const ShownRows& rows, const VectorResponse& vector) {
  const std::vector<int> components = shown_components(rows.fitted, rows.fitted.structure.k());
  const Predictions means = typical_means(rows, components, vector.first, vector.dimension);
  const bool few = vector.dimension <= 22;
  Figure figure{"profile", vector.levels.empty() ? "Means by column" : "Means by level of " + shortened(vector.name),
                "Each component's means, with any covariates at their medians or commonest levels."};
  for (const auto [i, component] : components | std::views::enumerate) {
    Layer layer =
        layer_of(few ? Mark::points : Mark::line, component, component_name(rows.fitted.structure, component));
    layer.size = few ? 8 : 1.5;
    for (const std::size_t j : thinned(vector.dimension, 1000)) {
      const double mean = means.values[i * vector.dimension + j];
      const auto place = static_cast<double>(j + 1);
      few ? add_point(layer, mean, vector.dimension - place) : add_point(layer, place, mean);
    }
    figure.layers.push_back(std::move(layer));
  }
  const char* const label = vector.levels.empty() ? "column" : "level";
  fit_axes(figure, few ? "mean" : label, "mean", !few);
  if (few) {
    const auto name = [&](int j) {
      return vector.levels.empty() ? rows.response_name(vector.first + j) : vector.levels[j];
    };
    const auto names = std::views::iota(0, vector.dimension) | std::views::reverse | std::views::transform(name);
    figure.y = level_axis(label, names | std::ranges::to<std::vector>(), 24);
  }
  return figure;
}

Figure rootogram(const ShownRows& rows) {
  constexpr int bins = 20;
  Figure figure{"posteriors", "Rootogram of the posteriors",
                "Rows with a posterior above 0.0001. A component that stands apart has few of them in the middle.",
                number_axis("posterior probability", {0, 1})};
  double most = 0;
  for (const int component : shown_components(rows.fitted, rows.fitted.structure.components)) {
    std::array<double, bins> counts{};
    for (const auto [posterior, weight] : std::views::zip(rows.posteriors(component - 1), rows.weights())) {
      counts[std::min(static_cast<int>(posterior * bins), bins - 1)] += posterior > 1e-4 ? weight : 0;
    }
    Layer steps = layer_of(Mark::line, component, component_name(rows.fitted.structure, component));
    for (int bin = 0; bin < bins; ++bin) {
      add_point(steps, bin / double{bins}, std::sqrt(counts[bin]));
      add_point(steps, (bin + 1) / double{bins}, std::sqrt(counts[bin]));
    }
    most = std::fmax(most, std::ranges::max(counts));
    figure.layers.push_back(std::move(steps));
  }
  figure.y = root_axis("rows, on a square-root scale", most);
  return figure;
}

}  // namespace

void add_clusters(const ShownRows& rows, Figures& all) {
  const Structure& structure = rows.fitted.structure;
  add_pairs(rows, 0, structure.outcomes(), all);
  add_pairs(rows, structure.outcomes(), static_cast<int>(structure.families.size()), all);
  for (const VectorResponse& vector : structure.vectors | std::views::take(ShownRows::most_responses)) {
    if (vector.first < structure.outcomes() && (!vector.elliptical() || vector.dimension > ShownRows::most_responses)) {
      all.figures.push_back(profile_figure(rows, vector));
    }
  }
  if (structure.outcomes() > rows.shown_responses()) {
    all.notes.push_back(fmt::format("Figures of single responses are of the first {} of {}.", rows.shown_responses(),
                                    structure.outcomes()));
  }
  if (structure.components > 1) {
    all.figures.push_back(rootogram(rows));
  }
}

}  // namespace cumix::drawing
