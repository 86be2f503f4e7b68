#pragma once

#include "kernels/families/location_scale.hpp"
#include "kernels/math/incomplete.hpp"
#include "kernels/math/samplers.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// With w = (y - mu) / (sigma sqrt(df)) and s = w^2 / (1 + w^2),
///
///     log f = g(df / 2) - log(2 pi) / 2 - log sigma - (df + 1) log(1 + w^2) / 2,
///
/// where g(h) = log(Gamma(h + 1/2) / (Gamma(h) sqrt h)). The score of log df is h g' + s / 2 - h (-log(1 - s) - s).
/// Each of its terms is of size 1 / df, so it keeps its digits on the way to the normal limit.
struct StudentT : LocationScale {
  static constexpr FamilyTraits traits{.name = "student_t",
                                       .support = Support::real,
                                       .parameter_count = 3,
                                       .parameters = {{"mu", Link::identity}, {"sigma", Link::log}, {"df", Link::log}},
                                       .data_count = 1,
                                       .location_scale = true,
                                       .power_tail = PowerTail::shaped};

  template <class V>
  struct Normaliser {
    V value;  ///< g(h) - log(2 pi) / 2
    V score;  ///< h g'(h)
  };

  /// By the asymptotic series from 8 on. A smaller h moves to h + 8.
  template <class V>
  static CUMIX_LANE Normaliser<V> normaliser(V h) {
    const auto small = h < V(8);
    const V inverse = reciprocal(h + select(small, V(8), V(0)));
    constexpr double series[] = {929569.0 / 15728640, -5461.0 / 425984, 691.0 / 180224, -31.0 / 18432,
                                 17.0 / 14336,        -1.0 / 640,       1.0 / 192,      -1.0 / 8};
    V value(0);
    V slope(0);
    CUMIX_UNROLL
    for (int j = 0; j < 8; ++j) {
      value = value * (inverse * inverse) + V(series[j]);
      slope = slope * (inverse * inverse) + V(series[j] * (2 * j - 15));
    }
    const V moved = select(small, h, V(1));
    const RisingEight<V> whole = rising_eight(moved);
    const RisingEight<V> half = rising_eight(moved + V(0.5));
    const V ratio = whole.value * half.inverse;
    const V log_moved = V(0.5) * log(ratio / moved * ratio * (moved + V(8)));
    const V moved_score = moved * (whole.log_slope - half.log_slope) - V(4) * inverse;
    return {value * inverse + select(small, log_moved, V(0)) - V(half_log_two_pi),
            slope * inverse * (h * inverse) + select(small, moved_score, V(0))};
  }

  template <class V>
  struct Shape {
    V df;
    V inverse_width;  ///< 1 / (sigma sqrt(df))
    V constant;
    V df_score;
  };

  template <class V>
  static CUMIX_LANE Shape<V> prepare(const V* eta, V /*smoothing*/) {
    const V root = exp(V(0.5) * short_of_overflow(eta[2]));
    const V df = root * root;
    const Normaliser<V> own = normaliser(V(0.5) * df);
    return {df, exp(-eta[1]) / root, own.value - eta[1], own.score};
  }

  /// The M-step weight of mu is that of the quadratic majoriser. The information for log df is within 5% of
  /// 3.5 / (df + 1.87)^2.
  template <class V>
  static CUMIX_LANE Density<V, 3> density(const V* data, V mu, const Shape<V>& shape) {
    const V df = shape.df;
    const V w = (data[0] - mu) * shape.inverse_width;
    const OnePlusSquare<V> base = one_plus_square(w);
    const V share = w * base.pull;
    const V steepness = (df + V(1)) * shape.inverse_width;
    const V sigma_score = (df + V(1)) * share - V(1);
    const V df_score = shape.df_score + V(0.5) * (share - df * log_beyond_linear(share, -base.log));
    const V fading = V(1.87) * reciprocal(df + V(1.87));
    return {shape.constant - V(0.5) * (df + V(1)) * base.log,
            {steepness * base.pull, sigma_score, df_score},
            {steepness * shape.inverse_width * base.inverse,
             bounded_weight((sigma_score + V(2)) * (df * reciprocal(df + V(3))), sigma_score),
             fading_weight(fading * fading, df_score)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    const V df = parameter[2];
    return {select(df > V(1), parameter[0], V(NAN)),
            select(df > V(2), parameter[1] * parameter[1] * (V(1) + V(2) / (df - V(2))), V(NAN))};
  }

  /// At 4 degrees of freedom, well clear of the normal limit, where the likelihood is flat.
  static Start start(double /*centre*/, double variance) { return {0, {0.5 * log(variance / 2), 2 * log_of_two}}; }

  /// Either tail is I_x(df / 2, 1 / 2) / 2 at x = 1 / (1 + w^2). Before x underflows, it is a plain power of w.
  static CUMIX_LANE Tail tail(const Law& law, double y) {
    const double df = law.parameter[2];
    const double w = standardised(law, y) / sqrt(df);
    const Side side = w > 0 ? Side::upper : Side::lower;
    if (abs(w) > 1e20) {
      return {side, 0.5, normaliser(df / 2).value + log_of_two - 0.5 * log(df) - df * log(abs(w))};
    }
    const double x = 1 / (1 + w * w);
    const Tail both = beta_tail(df / 2, 0.5, x, w * w * x, 0.5 * (df * w * w - 1) * x);
    return both.side == Side::lower ? Tail{side, both.factor / 2, both.exponent}
                                    : Tail{side, both.probability(Side::lower) / 2};
  }

  static CUMIX_LANE Height height(const Law& law, double y) {
    const double df = law.parameter[2];
    const OnePlusSquare<double> base = one_plus_square(standardised(law, y) / sqrt(df));
    return rescaled_height(law, exp(normaliser(df / 2).value - 0.5 * (df + 1) * base.log),
                           (df + 1) / sqrt(df) * base.pull);
  }

  /// A normal draw whose precision has a gamma distribution.
  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    const double h = law.parameter[2] / 2;
    const double precision = draw_gamma(h, uniform) / h;
    return law.parameter[0] + law.parameter[1] * draw_normal(uniform) / sqrt(precision);
  }
};

}  // namespace cumix::families
