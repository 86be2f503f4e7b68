#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cumix {

/// All that it takes to draw one picture of a fit. Every text in it is plain text.
struct Figure {
  struct Axis {
    std::string label;
    double low = 0;
    double high = 1;
    std::vector<double> ticks = {};
    std::vector<std::string> tick_labels = {};
  };

  enum class Mark : std::uint8_t { points, line, area };
  enum class Symbol : std::uint8_t { circle, square, triangle, diamond, wedge };

  /// Coordinates are those of the axes, and may lie beyond them. NaN ends one piece of a line, or one polygon of an
  /// area.
  struct Layer {
    Mark mark = Mark::points;
    std::string label;   ///< For the legend; or empty.
    std::string colour;  ///< As `#0072b2`.
    double opacity = 1;
    Symbol symbol = Symbol::circle;
    double size = 0;  ///< The width of a symbol or a line, in pixels.
    bool dashed = false;
    std::vector<double> x = {};
    std::vector<double> y = {};
  };

  std::string kind;  ///< One of the words in docs/report.md.
  std::string title;
  std::string caption;
  Axis x;
  Axis y;
  std::vector<Layer> layers = {};  ///< From the bottom up.
};

struct Figures {
  std::vector<Figure> figures;
  std::vector<std::string> notes;  ///< Which rows they show, and what they leave out.
};

}  // namespace cumix
