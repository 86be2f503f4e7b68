#pragma once

#include "kernels/math/lane.hpp"

namespace cumix {

inline constexpr double half_log_two_pi = 0.91893853320467274178;

/// log x, given both x and x - 1 to full relative precision. Near 1, the second restores what rounding took from x.
/// What is then left is the square of that rounding, which a series avoids where the logarithm itself may be as small.
template <class V>
CUMIX_LANE V log_near_one(V x, V x_minus_one) {
  const V lost = (x_minus_one - (x - V(1))) * reciprocal(x);
  const V u = x_minus_one;
  const V series = u - u * u * (V(0.5) - u * V(1.0 / 3));
  return select(abs(u) < V(1e-5), series, log(x) + select(abs(u) < V(0.5), lost, V(0)));
}

template <class V>
struct GammaRemainder {
  V value;  ///< log Gamma(x) - x log x + x
  V slope;  ///< Its derivative, digamma(x) - log x.
};

/// What is left of log Gamma(x) without its fast-growing terms, which callers cancel analytically. For x > 0.
///
/// Stirling's series gives it for z >= 8. A smaller x moves to z = x + 8 through Gamma(z) = Gamma(x) P, where
/// P = x (x + 1) ... (x + 7). P's factors pair up as t, t + 6, t + 10 and t + 12, with t = x (x + 7).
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
  const V t = moved * (moved + V(7));
  const V outer = t * (t + V(12));
  const V inner = (t + V(6)) * (t + V(10));
  const V inverse_product = reciprocal(outer * inner);
  const V product_slope = V(2) * (V(2) * moved + V(7)) * ((t + V(6)) * inner + (t + V(8)) * outer) * inverse_product;
  const V z_fourth = (z * z) * (z * z);
  const V power_ratio = select(small, z_fourth * z_fourth * inverse_product, V(1));
  const V log_ratio = log(V(1) + shift * reciprocal(moved));

  return {V(half_log_two_pi) + tail * inverse + log(power_ratio * sqrt(inverse)) + (moved * log_ratio - shift),
          tail_slope * u - V(0.5) * inverse + (log_ratio - select(small, product_slope, V(0)))};
}

/// log(y^y e^-y / y!): the Poisson log density of a count y at mean y.
CUMIX_LANE double saturated_count(double y) { return y > 0 ? -gamma_remainder(y).value - log(y) : 0; }

}  // namespace cumix
