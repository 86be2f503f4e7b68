#pragma once

#include "kernels/families/family.hpp"

namespace cumix::families {

/// All probability on one value. Standardising or rounding a response may make other values equal to that one, so the
/// row comes with its `probability`, which is decided on the user's numbers and takes the place of the trials.
struct PointMass : NoShape {
  static constexpr FamilyTraits traits{.name = "point_mass",
                                       .support = Support::real,
                                       .parameter_count = 1,
                                       .parameters = {{"value", Link::identity}},
                                       .data_count = 2,
                                       .fixed = true};

  static constexpr int log_probability = 1;  ///< Its place in the data.

  static CUMIX_LANE void observe(double y, double probability, double* data) {
    data[0] = y;
    data[log_probability] = probability > 0 ? log(probability) : -INFINITY;
  }

  static CUMIX_LANE double response(const double* data) { return data[0]; }
  static CUMIX_LANE double trials(const double* /*data*/) { return 1; }

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V /*value*/, int /*shape*/) {
    return {data[log_probability], {V(0)}, {V(1)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], V(0)};
  }

  static double link_response(const double* data) { return data[0]; }

  static CUMIX_LANE Tail tail(const Law& law, double y) { return {y < law.parameter[0] ? Side::lower : Side::upper}; }

  /// It has no density. What needs its probability takes that from the mixture.
  static CUMIX_LANE Height height(const Law& /*law*/, double /*y*/) { return {}; }

  static CUMIX_LANE double mode(const Law& law) { return law.parameter[0]; }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& /*uniform*/) {
    return law.parameter[0];
  }
};

}  // namespace cumix::families
