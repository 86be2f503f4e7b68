#pragma once

#include "kernels/families/location_scale.hpp"
#include "kernels/math/samplers.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// With z = (y - mu) / sigma, f = 1 / (pi sigma (1 + z^2)). The M-step weight of mu is that of the quadratic majoriser.
struct Cauchy : LocationScale {
  static constexpr FamilyTraits traits{.name = "cauchy",
                                       .support = Support::real,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::identity}, {"sigma", Link::log}},
                                       .data_count = 1,
                                       .location_scale = true,
                                       .power_tail = PowerTail::first};

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V mu, const Shape<V>& shape) {
    const V z = (data[0] - mu) * shape.inverse_sigma;
    const OnePlusSquare<V> base = one_plus_square(z);
    return rescaled(shape, z, -base.log - V(log_of_pi), V(2) * base.pull, V(2) * base.inverse, V(0.5));
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* /*parameter*/) {
    return {V(NAN), V(NAN)};
  }

  static Start start(double /*centre*/, double variance) { return {0, {0.5 * log(variance / 4)}}; }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double z = standardised(law, y);
    return {z > 0 ? Side::upper : Side::lower, std::atan(1 / abs(z)) / half_turn};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const OnePlusSquare<double> base = one_plus_square(standardised(law, y));
    return rescaled_height(law, base.inverse / half_turn, 2 * base.pull);
  }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return law.parameter[0] + law.parameter[1] * draw_cauchy(uniform);
  }
};

}  // namespace cumix::families
