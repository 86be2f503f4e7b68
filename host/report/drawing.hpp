#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cumix/figure.hpp"
#include "host/model/fitted.hpp"

// What all figures are made of. The limits keep a page small whatever the size of the data and the model.

namespace cumix::drawing {

using Layer = Figure::Layer;
using Mark = Figure::Mark;

inline constexpr std::size_t most_points = 2000;  ///< In one figure.
inline constexpr std::size_t most_components = 12;
inline constexpr double band_probability = 0.9;

/// An empty layer in the colour and symbol of a component, from 1. 0 is for what belongs to none.
Layer layer_of(Mark mark, int component, std::string label = {});

/// A dashed line, for what a right model would give.
Layer guide(double x0, double y0, double x1, double y1);

void add_point(Layer& layer, double x, double y);
void add_segment(Layer& line, double x0, double y0, double x1, double y1);
void add_box(Layer& area, double x0, double y0, double x1, double y1);
/// Fills the space between two curves, where both are numbers.
void add_band(Layer& area, std::span<const double> x, std::span<const double> lower, std::span<const double> upper);

/// Without control characters, and without its middle if it is long.
std::string shortened(std::string_view name, std::size_t most_characters = 40);

/// `component 2`, or `point mass at 0`.
std::string component_name(const Structure& structure, int component);

/// The heaviest of the first `count` components, from 1 and ascending.
std::vector<int> shown_components(const Fitted& fitted, int count);

struct Range {
  double low = INFINITY;
  double high = -INFINITY;

  /// What is not finite is passed over.
  void include(double value);
  [[nodiscard]] bool contains(double value) const { return value >= low && value <= high; }
};

/// The range of the values, without a few that are so far out that the others would be a speck.
Range bulk_range(std::span<const double> values);

/// That of the layers' `x` or `y`.
Range range_of(std::span<const Layer> layers, std::vector<double> Layer::* coordinate);

/// With a margin, and round ticks; at whole numbers only if `whole`.
Figure::Axis number_axis(std::string_view label, Range range, bool whole = false);

/// For heights that are the square roots of counts up to `most`.
Figure::Axis root_axis(std::string_view label, double most);

/// Level i stands at i.
Figure::Axis level_axis(std::string_view label, std::span<const std::string> levels, std::size_t most_characters);

/// Both axes span the layers.
void fit_axes(Figure& figure, std::string_view x_label, std::string_view y_label, bool whole_x = false);

/// Up to `most` indices that are spread evenly over `count`, with the first and the last.
std::vector<std::size_t> thinned(std::size_t count, std::size_t most);

/// Where the i-th of `count` things stands beside the others at one level.
double dodge(std::size_t i, std::size_t count);

}  // namespace cumix::drawing
