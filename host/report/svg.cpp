#include "host/report/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <ranges>

#include "host/report/grid.hpp"

namespace cumix {
namespace {

using Layer = Figure::Layer;
using Mark = Figure::Mark;

constexpr double width = 520;
constexpr double top = 34;
constexpr double plot_height = 280;
constexpr double bottom = top + plot_height;
constexpr double right = width - 16;
constexpr double legend_line = 18;

double text_width(std::string_view text) { return 6.9 * static_cast<double>(characters(text)); }

/// The outline of a symbol, for a path that has moved to its centre.
std::string symbol_path(Figure::Symbol symbol, double size) {
  const double r = size / 2;
  switch (symbol) {
    case Figure::Symbol::square:
      return fmt::format("m-{0:.3g}-{0:.3g}h{1:.3g}v{1:.3g}h-{1:.3g}z", 0.9 * r, 1.8 * r);
    case Figure::Symbol::triangle:
      return fmt::format("m0-{0:.3g}l{0:.3g} {1:.3g}h-{1:.3g}z", 1.1 * r, 2.2 * r);
    case Figure::Symbol::wedge:
      return fmt::format("m0 {0:.3g}l{0:.3g}-{1:.3g}h-{1:.3g}z", 1.1 * r, 2.2 * r);
    case Figure::Symbol::diamond:
      return fmt::format("m0-{0:.3g}l{0:.3g} {0:.3g}l-{0:.3g} {0:.3g}l-{0:.3g}-{0:.3g}z", 1.25 * r);
    case Figure::Symbol::circle:
      break;
  }
  return fmt::format("m-{0:.3g} 0a{0:.3g} {0:.3g} 0 1 0 0-.01z", r);
}

class Canvas {
 public:
  explicit Canvas(const Figure& figure) : figure_(figure) {
    for (const std::string& label : figure.y.tick_labels) {
      left_ = std::fmax(left_, 36 + text_width(label));
    }
  }

  std::string draw() && {
    write(R"(<text x="{:.0f}" y="20" text-anchor="middle" font-size="14" font-weight="bold"{}>{}</text>)", width / 2,
          1.35 * text_width(figure_.title) > width ? R"( textLength="510" lengthAdjust="spacingAndGlyphs")" : "",
          escaped(figure_.title));
    draw_axes();
    // An inner picture clips what lies beyond the axes.
    write(R"(<svg x="{0:.0f}" y="{1}" width="{2:.0f}" height="{3}" viewBox="{0:.0f} {1} {2:.0f} {3}">)", left_, top,
          right - left_, plot_height);
    for (const Layer& layer : figure_.layers) {
      draw_layer(layer, layer.x | std::views::transform([&](double x) { return across(x); }),
                 layer.y | std::views::transform([&](double y) { return up(y); }));
    }
    write("</svg>");
    const double height = draw_legend();
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" role="img" aria-label="{2}" )"
        R"(font-family="sans-serif" font-size="12" fill="#222"><rect width="{0}" height="{1}" fill="#fff"/>{3}</svg>)",
        width, height, escaped(figure_.title), body_);
  }

 private:
  template <class... Arguments>
  void write(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(body_), format, std::forward<Arguments>(arguments)...);
  }

  /// Far enough out that what shows of a line keeps its slope. NaN stays NaN.
  static double share(const Figure::Axis& axis, double value) {
    return std::clamp((value - axis.low) / (axis.high - axis.low), -200.0, 200.0);
  }
  [[nodiscard]] double across(double x) const { return left_ + (right - left_) * share(figure_.x, x); }
  [[nodiscard]] double up(double y) const { return bottom - plot_height * share(figure_.y, y); }

  void draw_axes() {
    for (const auto& [tick, label] : std::views::zip(figure_.x.ticks, figure_.x.tick_labels)) {
      const double half = 0.58 * text_width(label);  // Digits are wide.
      write(R"(<path d="M{:.1f} {}V{}" stroke="#e8e8e8"/><text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
            across(tick), top, bottom, std::fmin(across(tick), width - half), bottom + 16, escaped(label));
    }
    for (const auto& [tick, label] : std::views::zip(figure_.y.ticks, figure_.y.tick_labels)) {
      write(R"(<path d="M{:.0f} {:.1f}H{}" stroke="#e8e8e8"/><text x="{:.0f}" y="{:.1f}" text-anchor="end">{}</text>)",
            left_, up(tick), right, left_ - 6, up(tick) + 4, escaped(label));
    }
    write(R"(<rect x="{:.0f}" y="{}" width="{:.0f}" height="{}" fill="none" stroke="#888"/>)", left_, top,
          right - left_, plot_height);
    write(R"(<text class="x" x="{:.0f}" y="{}" text-anchor="middle">{}</text>)", (left_ + right) / 2, bottom + 35,
          escaped(figure_.x.label));
    write(R"svg(<text class="y" transform="translate(16 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
          top + plot_height / 2, escaped(figure_.y.label));
  }

  /// In pixels.
  template <class Places, class Heights>
  void draw_layer(const Layer& layer, const Places& places, const Heights& heights) {
    const std::string symbol = layer.mark == Mark::points ? symbol_path(layer.symbol, layer.size) : "";
    write(R"(<path d=")");
    bool joined = false;
    for (const auto [x, y] : std::views::zip(places, heights)) {
      const bool drawn = !std::isnan(x + y);
      if (drawn) {
        write("{}{:.1f} {:.1f}{}", joined ? 'L' : 'M', x, y, symbol);
      }
      joined = drawn && layer.mark != Mark::points;
    }
    if (layer.mark == Mark::line) {
      write(R"(" fill="none" stroke="{}" stroke-width="{}" stroke-linejoin="round"{})", escaped(layer.colour),
            layer.size, layer.dashed ? R"( stroke-dasharray="5 3")" : "");
    } else {
      write(R"(" fill="{}")", escaped(layer.colour));
    }
    write(R"( opacity="{}"/>)", layer.opacity);
  }

  /// Returns the height of the whole.
  double draw_legend() {
    double x = width;
    double y = bottom + 38;
    for (const Layer& layer : figure_.layers) {
      if (layer.label.empty()) {
        continue;
      }
      const double room = 30 + text_width(layer.label);
      if (x + room > width) {
        x = 30;
        y += legend_line;
      }
      Layer key{layer.mark,   "",
                layer.colour, layer.mark == Mark::area ? layer.opacity : 1,
                layer.symbol, layer.mark == Mark::points ? 8 : layer.size,
                layer.dashed};
      key.x = layer.mark == Mark::points ? std::vector{x + 8} : std::vector{x, x + 16, x + 16, x};
      key.y = layer.mark == Mark::area ? std::vector{y - 9, y - 9, y + 1, y + 1} : std::vector{y - 4, y - 4};
      draw_layer(key, key.x, key.y);
      write(R"(<text x="{:.0f}" y="{}">{}</text>)", x + 20, y, escaped(layer.label));
      x += room;
    }
    return y + 10;
  }

  const Figure& figure_;
  double left_ = 50;
  std::string body_;
};

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool special = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    result += special ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return result;
}

std::string figure_svg(const Figure& figure) { return Canvas(figure).draw(); }

}  // namespace cumix
