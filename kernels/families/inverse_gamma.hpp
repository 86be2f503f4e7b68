#pragma once

#include "kernels/families/gamma.hpp"

namespace cumix::families {

/// 1 / y has a gamma distribution with mean 1 / mu. So mu is the harmonic mean, which exists at any shape and is
/// orthogonal to it. The textbook scale is mu times the shape.
struct InverseGamma : Positive {
  static constexpr FamilyTraits traits{.name = "inverse_gamma",
                                       .support = Support::positive,
                                       .parameter_count = 2,
                                       .parameters = {{"mu", Link::log}, {"shape", Link::log}},
                                       .data_count = 1,
                                       .power_tail = PowerTail::shaped};

  template <class V>
  static CUMIX_LANE Gamma::Shape<V> prepare(const V* eta, V smoothing) {
    return Gamma::prepare(eta, smoothing);
  }

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V log_mu, const Gamma::Shape<V>& shape) {
    const V reflected = -data[0];
    Density<V, 2> result = Gamma::density(&reflected, -log_mu, shape);
    result.log_density = result.log_density + V(2) * reflected;
    result.score[0] = -result.score[0];
    return result;
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    const V shape = parameter[1];
    const V mean = parameter[0] * (V(1) + reciprocal(shape - V(1)));
    return {select(shape > V(1), mean, V(NAN)), select(shape > V(2), mean * mean / (shape - V(2)), V(NAN))};
  }

  static Start start(double centre, double variance) { return Gamma::start(-centre, variance); }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double mu = law.parameter[0];
    const double shape = law.parameter[1];
    return y > 0 ? gamma_tail(shape, shape * (mu / y), shape * ((mu - y) / y)).mirrored() : Tail{};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const double mu = law.parameter[0];
    const double shape = law.parameter[1];
    const double gap = shape * ((mu - y) / y);
    return y > 0 && gap < 1e305 ? height_from_log(y, log_gamma_kernel(shape, shape * (mu / y), gap), gap) : Height{};
  }

  static CUMIX_LANE double mode(const Law& law) { return law.parameter[0] / (1 + 1 / law.parameter[1]); }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return law.parameter[0] * (law.parameter[1] / draw_gamma(law.parameter[1], uniform));
  }
};

}  // namespace cumix::families
