#pragma once

#include "kernels/math/lane.hpp"

namespace cumix {

inline constexpr double half_log_two_pi = 0.91893853320467274178;
inline constexpr double log_of_two = 0.69314718055994530942;
inline constexpr double log_of_pi = 1.14472988584940017414;
inline constexpr double half_turn = 3.14159265358979323846;
inline constexpr double euler_gamma = 0.57721566490153286061;

/// The exponential of this has a finite square.
template <class V>
inline constexpr double log_of_huge = is_single<V> ? 43 : 350;

/// For a logarithm in a formula that has reached its limit long before the exponential overflows.
template <class V>
CUMIX_LANE V short_of_overflow(V logarithm) {
  return select(logarithm > V(log_of_huge<V>), V(log_of_huge<V>), logarithm);
}

/// log x, given both x and x - 1 to full relative precision. Near 1, the second restores what rounding took from x.
/// What is then left is the square of that rounding, which a series avoids where the logarithm itself may be as small.
template <class V>
CUMIX_LANE V log_near_one(V x, V x_minus_one) {
  const V lost = (x_minus_one - (x - V(1))) * reciprocal(x);
  const V u = x_minus_one;
  const V series = u - u * u * (V(0.5) - u * V(1.0 / 3));
  return select(abs(u) < V(1e-5), series, log(x) + select(abs(u) < V(0.5), lost, V(0)));
}

/// log(1 + x) - x for |x| up to 1 / 4. With r = x / (2 + x) it is 2 (r^3 / 3 + r^5 / 5 + ...) - r x.
template <class V>
CUMIX_LANE V log1p_series(V x) {
  const V r = x / (V(2) + x);
  V series(0);
  CUMIX_UNROLL
  for (int power = is_single<V> ? 9 : 19; power >= 3; power -= 2) {
    series = (series + V(2.0 / power)) * (r * r);
  }
  return r * (series - x);
}

/// -log q - p to full relative precision, where q = 1 - p.
template <class V>
CUMIX_LANE V log_beyond_linear(V p, V log_q) {
  return select(p > V(0.25), -log_q - p, -log1p_series(-p));
}

/// A probability and its complement, with their logarithms, each to full relative precision.
template <class V>
struct Chances {
  V p;
  V q;
  V log_p;
  V log_q;
};

template <class V>
CUMIX_LANE Chances<V> split_by_logit(V logit) {
  const auto rare = logit < V(0);
  const V odds = exp(-abs(logit));
  const V larger = reciprocal(V(1) + odds);
  const V smaller = odds * larger;
  const V log_total = log_near_one(V(1) + odds, odds);
  return {select(rare, smaller, larger), select(rare, larger, smaller), select(rare, logit, V(0)) - log_total,
          select(rare, V(0), -logit) - log_total};
}

/// Of 1 + w^2, which may itself overflow.
template <class V>
struct OnePlusSquare {
  V log;
  V inverse;
  V pull;  ///< w / (1 + w^2)
};

template <class V>
CUMIX_LANE OnePlusSquare<V> one_plus_square(V w) {
  const auto far = abs(w) > V(1e9);
  const V excess = select(far, abs(w), w * w);
  const V base = excess + select(far, V(0), V(1));
  const V inverse = reciprocal(base);
  const V again = select(far, inverse, V(1));
  return {select(far, V(2), V(1)) * log_near_one(base, excess), inverse * again, w * inverse * again};
}

/// Of P = x (x + 1) ... (x + 7), which is Gamma(x + 8) / Gamma(x).
template <class V>
struct RisingEight {
  V value;
  V inverse;
  V log_slope;  ///< P' / P
};

/// The factors pair up as t, t + 6, t + 10 and t + 12, with t = x (x + 7).
template <class V>
CUMIX_LANE RisingEight<V> rising_eight(V x) {
  const V t = x * (x + V(7));
  const V outer = t * (t + V(12));
  const V inner = (t + V(6)) * (t + V(10));
  const V inverse = reciprocal(outer * inner);
  return {outer * inner, inverse, V(2) * (V(2) * x + V(7)) * ((t + V(6)) * inner + (t + V(8)) * outer) * inverse};
}

template <class V>
struct GammaRemainder {
  V value;  ///< log Gamma(x) - x log x + x
  V slope;  ///< Its derivative, digamma(x) - log x.
};

/// What is left of log Gamma(x) without its fast-growing terms, which callers cancel analytically. For x > 0.
///
/// Stirling's series gives it for z >= 8. A smaller x moves to z = x + 8.
template <class V>
CUMIX_LANE GammaRemainder<V> gamma_remainder(V x) {
  const auto small = x < V(8);
  const V shift = select(small, V(8), V(0));
  const V z = x + shift;
  const V inverse = reciprocal(z);
  const V u = inverse * inverse;

  // Terms B_2j / (2j (2j - 1) z^(2j - 1)), and their derivatives.
  constexpr double series[] = {1.0 / 156, -691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12};
  V tail(0);
  V tail_slope(0);
  CUMIX_UNROLL
  for (int j = 0; j < 7; ++j) {
    tail = tail * u + V(series[j]);
    tail_slope = tail_slope * u + V(series[j] * (2 * j - 13));
  }

  const V moved = select(small, x, V(1));
  const RisingEight<V> product = rising_eight(moved);
  const V z_fourth = (z * z) * (z * z);
  const V power_ratio = select(small, z_fourth * z_fourth * product.inverse, V(1));
  const V log_ratio = log(V(1) + shift * reciprocal(moved));

  return {V(half_log_two_pi) + tail * inverse + log(power_ratio * sqrt(inverse)) + (moved * log_ratio - shift),
          tail_slope * u - V(0.5) * inverse + (log_ratio - select(small, product.log_slope, V(0)))};
}

/// Roughly the shape of the gamma distribution whose logarithm has this variance: trigamma(a) is near 1 / a + 1 / 2a^2.
CUMIX_LANE double inverse_trigamma(double variance) { return (1 + sqrt(1 + 2 * variance)) / (2 * variance); }

/// log(y^y e^-y / y!): the Poisson log density of a count y at mean y.
CUMIX_LANE double saturated_count(double y) { return y > 0 ? -gamma_remainder(y).value - log(y) : 0; }

}  // namespace cumix
