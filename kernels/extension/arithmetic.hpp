#pragma once

#include <type_traits>

#include "kernels/math/dual.hpp"
#include "kernels/math/special.hpp"
#include "kernels/stages/links.hpp"

// What a user's density may use, besides what kernels/math/lane.hpp lists.

namespace cumix {

/// A lane type that is not a plain number.
template <class V>
concept Compound = is_dual<V> || requires { typename V::Batch; };

template <class N>
concept Literal = std::is_arithmetic_v<N>;

#define CUMIX_MIXED_OPERATOR(sign)                 \
  template <Compound V, Literal N>                 \
  CUMIX_LANE auto operator sign(V left, N right) { \
    return left sign V(right);                     \
  }                                                \
  template <Literal N, Compound V>                 \
  CUMIX_LANE auto operator sign(N left, V right) { \
    return V(left) sign right;                     \
  }

CUMIX_MIXED_OPERATOR(+)
CUMIX_MIXED_OPERATOR(-)
CUMIX_MIXED_OPERATOR(*)
CUMIX_MIXED_OPERATOR(/)
CUMIX_MIXED_OPERATOR(<)
CUMIX_MIXED_OPERATOR(>)
CUMIX_MIXED_OPERATOR(==)

#undef CUMIX_MIXED_OPERATOR

template <class V>
CUMIX_LANE V square(V x) {
  return x * x;
}

/// log(1 + x)
template <class V>
CUMIX_LANE V log_one_plus(V x) {
  return log_near_one(V(1) + x, x);
}

/// For x above 0.
template <class V>
CUMIX_LANE V log_gamma(V x) {
  return gamma_remainder(x).value + x * log(x) - x;
}

/// The logarithm of the standard normal distribution function, also far into its tail.
template <class V>
CUMIX_LANE V log_normal_cdf(V x) {
  const V smaller = log_normal_tail(select(x > V(0), x, -x));
  return select(x > V(0), log_one_plus(-exp(smaller)), smaller);
}

}  // namespace cumix
