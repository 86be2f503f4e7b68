#pragma once

#include "kernels/families/family.hpp"

namespace cumix::families {

/// Noise between two bounds, which both count as inside.
struct Uniform {
  static constexpr FamilyTraits traits{.name = "uniform",
                                       .support = Support::real,
                                       .parameter_count = 2,
                                       .parameters = {{"lower", Link::identity}, {"upper", Link::identity}},
                                       .data_count = 1,
                                       .fixed = true};

  template <class V>
  struct Shape {
    V upper;
  };

  static CUMIX_LANE void observe(double y, double /*trials*/, double* data) { data[0] = y; }

  static CUMIX_LANE double response(const double* data) { return data[0]; }
  static CUMIX_LANE double trials(const double* /*data*/) { return 1; }

  template <class V>
  static CUMIX_LANE Shape<V> prepare(const V* eta, V /*smoothing*/) {
    return {eta[1]};
  }

  /// The weights are 1 / variance, as a location's are, so that the test for collapse can compare scales with it.
  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V lower, const Shape<V>& shape) {
    const V inverse_width = reciprocal(shape.upper - lower);
    const V precision = V(12) * inverse_width * inverse_width;
    const V unless_above = select(data[0] > shape.upper, V(-INFINITY), log(inverse_width));
    return {select(data[0] < lower, V(-INFINITY), unless_above), {V(0), V(0)}, {precision, precision}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    const V width = parameter[1] - parameter[0];
    return {parameter[0] + V(0.5) * width, width * width / V(12)};
  }

  static double link_response(const double* data) { return data[0]; }
  static Start start(double /*centre*/, double /*variance*/) { return {}; }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double below = y - law.parameter[0];
    const double above = law.parameter[1] - y;
    return {below < above ? Side::lower : Side::upper,
            max(std::fmin(below, above), 0.0) / (law.parameter[1] - law.parameter[0])};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    return {y < law.parameter[0] || y > law.parameter[1] ? 0 : 1 / (law.parameter[1] - law.parameter[0])};
  }

  static CUMIX_LANE double mode(const Law& law) { return law.parameter[0]; }

  template <class Draws>
  static CUMIX_LANE double draw(const Law& law, Draws& uniform) {
    return std::fmin(law.parameter[0] + uniform() * (law.parameter[1] - law.parameter[0]), law.parameter[1]);
  }
};

}  // namespace cumix::families
