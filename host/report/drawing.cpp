#include "host/report/drawing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "host/report/grid.hpp"

namespace cumix::drawing {
namespace {

/// From the palette of Okabe and Ito, for readers who are colour-blind. With the five symbols, 30 components differ.
constexpr std::array colours = {"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"};
constexpr int symbols = 5;

/// The least of 1, 2 and 5 times a power of ten that is no less.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/// With the digits that tell it from a tick one step away.
std::string tick_label(double value, double step) {
  const double size = std::fmax(std::fabs(value), step);
  const int last_place = static_cast<int>(std::floor(std::log10(step) + 1e-9));
  const int first_place = static_cast<int>(std::floor(std::log10(size) + 1e-9));
  if (value == 0) {
    return "0";
  }
  if (last_place >= -4 && last_place <= 4) {
    return fmt::format("{:.{}f}", value, std::max(0, -last_place));
  }
  return fmt::format("{:.{}g}", value, std::clamp(first_place - last_place + 1, 1, 17));
}

}  // namespace

Layer layer_of(Mark mark, int component, std::string label) {
  const int style = std::max(component - 1, 0);
  return {.mark = mark,
          .label = std::move(label),
          .colour = component == 0 ? "#666666" : colours[style % colours.size()],
          .symbol = static_cast<Figure::Symbol>(style % symbols),
          .size = mark == Mark::points ? 6.0 : 2.0,
          .dashed = style / colours.size() % 2 == 1};
}

Layer guide(double x0, double y0, double x1, double y1) {
  Layer line = layer_of(Mark::line, 0);
  line.size = 1;
  line.dashed = true;
  add_segment(line, x0, y0, x1, y1);
  return line;
}

void add_point(Layer& layer, double x, double y) {
  const bool finite = std::isfinite(x) && std::isfinite(y);
  if (finite || layer.mark != Mark::points) {
    layer.x.push_back(finite ? x : NAN);
    layer.y.push_back(finite ? y : NAN);
  }
}

void add_segment(Layer& line, double x0, double y0, double x1, double y1) {
  add_point(line, x0, y0);
  add_point(line, x1, y1);
  add_point(line, NAN, NAN);
}

void add_box(Layer& area, double x0, double y0, double x1, double y1) {
  area.x.append_range(std::array<double, 5>{x0, x1, x1, x0, NAN});
  area.y.append_range(std::array<double, 5>{y0, y0, y1, y1, NAN});
}

void add_band(Layer& area, std::span<const double> x, std::span<const double> lower, std::span<const double> upper) {
  for (std::size_t first = 0, end = 0; first < x.size(); first = ++end) {
    while (end < x.size() && std::isfinite(lower[end]) && std::isfinite(upper[end])) {
      add_point(area, x[end], lower[end]);
      ++end;
    }
    for (std::size_t i = end; i-- > first;) {
      add_point(area, x[i], upper[i]);
    }
    add_point(area, NAN, NAN);
  }
}

// Names that are alike differ most often at their ends.
std::string shortened(std::string_view name, std::size_t most_characters) {
  const std::string text = printable(name);
  const std::size_t count = characters(text);
  const auto start_of = [&](std::size_t character) {
    return std::ranges::find_if(text, [&](unsigned char byte) { return (byte & 0xC0) != 0x80 && character-- == 0; });
  };
  const std::size_t head = (most_characters - 1) / 2;
  return count <= most_characters ? text
                                  : std::string(text.begin(), start_of(head)) + "…" +
                                        std::string(start_of(count - (most_characters - 1 - head)), text.end());
}

std::string component_name(const Structure& structure, int component) {
  return component == 0              ? "shared"
         : component > structure.k() ? fmt::format("point mass at {}", structure.inflate[component - structure.k() - 1])
                                     : fmt::format("component {}", component);
}

std::vector<int> shown_components(const Fitted& fitted, int count) {
  auto components = std::views::iota(1, count + 1) | std::ranges::to<std::vector>();
  if (const std::vector<double>& weights = fitted.summary.mixing_weights;
      fitted.summary.n > 0 && std::ssize(weights) >= count) {
    std::ranges::stable_sort(components, std::greater(), [&](int component) { return weights[component - 1]; });
  }
  components.resize(std::min(components.size(), most_components));
  std::ranges::sort(components);
  return components;
}

void Range::include(double value) {
  if (std::isfinite(value)) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
}

Range bulk_range(std::span<const double> values) {
  auto sorted = values | std::views::filter([](double x) { return std::isfinite(x); }) | std::ranges::to<std::vector>();
  if (sorted.empty()) {
    return {};
  }
  const auto few = static_cast<std::ptrdiff_t>(sorted.size() < 10 ? 0 : 1 + sorted.size() / 50);
  std::ranges::nth_element(sorted, sorted.begin() + few);
  const double low = sorted[few];
  std::ranges::nth_element(sorted, sorted.end() - 1 - few);
  const double high = sorted.end()[-1 - few];
  const double reach = high > low ? 5 * (high - low) : INFINITY;
  Range range;
  for (const double value : sorted) {
    range.include(value >= low - reach && value <= high + reach ? value : NAN);
  }
  return range;
}

Range range_of(std::span<const Layer> layers, std::vector<double> Layer::* coordinate) {
  Range range;
  for (const Layer& layer : layers) {
    std::ranges::for_each(layer.*coordinate, [&](double value) { range.include(value); });
  }
  return range;
}

Figure::Axis number_axis(std::string_view label, Range range, bool whole) {
  constexpr double vast = 1e300;
  range = range.low <= range.high ? Range{std::fmax(range.low, -vast), std::fmin(range.high, vast)} : Range{0, 1};
  const double size = std::fmax(std::fabs(range.low), std::fabs(range.high));
  const bool flat = range.high - range.low <= 1e-13 * size + 1 / vast;
  const double margin = !flat ? 0.04 * (range.high - range.low) : size > 1 / vast ? 0.1 * size : 1;
  Figure::Axis axis{shortened(label, 60), range.low - margin, range.high + margin};
  const double span = axis.high - axis.low;
  // Long labels need more room.
  const double step = std::fmax(round_step(span / (size > 1e4 * span ? 4 : 8)), whole ? 1 : 0);
  const double first = std::ceil(axis.low / step);
  for (int i = 0; (first + i) * step <= axis.high && i < 10; ++i) {
    axis.ticks.push_back((first + i) * step);
    axis.tick_labels.push_back(tick_label(axis.ticks.back(), step));
  }
  return axis;
}

Figure::Axis root_axis(std::string_view label, double most) {
  Figure::Axis axis{std::string(label), 0, most > 0 ? 1.05 * std::sqrt(most) : 1, {0}, {"0"}};
  for (const double share : {0.1, 0.25, 0.4, 0.6, 0.8}) {
    const double count = round_step(std::pow(share * axis.high, 2));
    if (const double place = std::sqrt(count); place > axis.ticks.back() && place <= axis.high) {
      axis.ticks.push_back(place);
      axis.tick_labels.push_back(tick_label(count, count));
    }
  }
  return axis;
}

Figure::Axis level_axis(std::string_view label, std::span<const std::string> levels, std::size_t most_characters) {
  Figure::Axis axis{shortened(label, 60), -0.6, static_cast<double>(levels.size()) - 0.4};
  for (const std::string& level : levels) {
    axis.ticks.push_back(static_cast<double>(axis.ticks.size()));
    axis.tick_labels.push_back(shortened(level, most_characters));
  }
  return axis;
}

void fit_axes(Figure& figure, std::string_view x_label, std::string_view y_label, bool whole_x) {
  figure.x = number_axis(x_label, range_of(figure.layers, &Layer::x), whole_x);
  figure.y = number_axis(y_label, range_of(figure.layers, &Layer::y));
}

std::vector<std::size_t> thinned(std::size_t count, std::size_t most) {
  std::vector<std::size_t> indices(std::min(count, most));
  for (std::size_t i = 1; i < indices.size(); ++i) {
    indices[i] = i * (count - 1) / (indices.size() - 1);
  }
  return indices;
}

double dodge(std::size_t i, std::size_t count) {
  return 0.7 * ((static_cast<double>(i) + 0.5) / static_cast<double>(count) - 0.5);
}

}  // namespace cumix::drawing
