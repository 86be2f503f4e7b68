#pragma once

#include "kernels/families/gumbel.hpp"
#include "kernels/families/positive.hpp"

namespace cumix::families {

/// P(Y > y) = exp(-(y / scale)^shape). So -log y has a Gumbel distribution, with mu = -log scale and sigma = 1 / shape.
struct Weibull : Positive {
  static constexpr FamilyTraits traits{.name = "weibull",
                                       .support = Support::positive,
                                       .parameter_count = 2,
                                       .parameters = {{"scale", Link::log}, {"shape", Link::log}},
                                       .data_count = 1};

  template <class V>
  static CUMIX_LANE Gumbel::Shape<V> prepare(const V* eta, V smoothing) {
    return {-eta[1], exp(eta[1]), smoothing};
  }

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V log_scale, const Gumbel::Shape<V>& shape) {
    const V reflected = -data[0];
    const Density<V, 2> own = Gumbel::density(&reflected, -log_scale, shape);
    return {own.log_density + reflected, {-own.score[0], -own.score[1]}, {own.weight[0], own.weight[1]}};
  }

  /// With x = 1 / shape, E Y^n = scale^n Gamma(1 + n x). For small x the variance cancels, and comes from
  /// log Gamma(1 + 2 x) - 2 log Gamma(1 + x) = sum_n zeta(n) (2^n - 2) (-x)^n / n.
  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    constexpr double zeta[] = {1.6449340668482264, 1.2020569031595942, 1.0823232337111381, 1.03692775514337,
                               1.0173430619844492, 1.008349277381923,  1.0040773561979444, 1.0020083928260821,
                               1.000994575127818,  1.0004941886041194, 1.000246086553308,  1.0001227133475785};
    const V x = reciprocal(parameter[1]);
    V log_moment[2];
    CUMIX_UNROLL
    for (int n = 0; n < 2; ++n) {
      const V at = V(1) + V(n + 1) * x;
      log_moment[n] = gamma_remainder(at).value + at * (log(at) - V(1));
    }
    V series(0);
    CUMIX_UNROLL
    for (int n = 13; n >= 2; --n) {
      series = V(zeta[n - 2] * ((1 << n) - 2) / n) - x * series;
    }
    const V log_ratio = select(x < V(0.05), series * x * x, log_moment[1] - V(2) * log_moment[0]);
    const V mean = parameter[0] * exp(log_moment[0]);
    return {mean, mean * mean * exponential(log_ratio).minus_one};
  }

  static Start start(double centre, double variance) {
    const Start reflected = Gumbel::start(-centre, variance);
    return {-reflected.shift, {-reflected.shapes[0]}};
  }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    return y > 0 ? hazard_tail(law.parameter[1] * log_of_ratio(y, law.parameter[0])) : Tail{};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const double shape = law.parameter[1];
    if (y <= 0) {
      const double rate = 1 / law.parameter[0];
      return y < 0 || shape > 1 ? Height{} : Height{shape < 1 ? INFINITY : rate, -rate * rate};
    }
    const double z = shape * log_of_ratio(y, law.parameter[0]);
    const Exponential<double> hazard = exponential(z);
    return height_from_log(y, log(shape) + z - hazard.value, -shape * hazard.minus_one);
  }

  static CUMIX_LANE double mode(const Law& law) {
    const double shape = law.parameter[1];
    return shape > 1 ? law.parameter[0] * exp(std::log1p(-1 / shape) / shape) : 0;
  }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return above_zero(law.parameter[0] * exp(log(-log(uniform())) / law.parameter[1]));
  }
};

}  // namespace cumix::families
