#pragma once

#include <cmath>
#include <concepts>

#include "kernels/portable.hpp"

// A lane type holds one number for each of one or more rows: float or double in a CUDA thread, Simd on the CPU, or Dual
// over any of them. Besides arithmetic, comparison and construction from a literal, each has the functions that this
// file gives for plain numbers. Lane code branches with `select`, and so evaluates both sides.

namespace cumix {

/// e^x and e^x - 1, each to full relative precision.
template <class V>
struct Exponential {
  V value;
  V minus_one;
};

/// Whether the numbers in a lane are floats.
template <class V>
inline constexpr bool is_single = std::same_as<V, float>;

namespace lane {

template <std::floating_point T>
CUMIX_LANE T select(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

template <std::floating_point T>
CUMIX_LANE T abs(T x) {
  return std::fabs(x);
}

/// Either argument may be returned if one is NaN.
template <std::floating_point T>
CUMIX_LANE T max(T a, T b) {
  return std::fmax(a, b);
}

template <std::floating_point T>
CUMIX_LANE T sqrt(T x) {
  return std::sqrt(x);
}

template <std::floating_point T>
CUMIX_LANE T log(T x) {
  return std::log(x);
}

// In device code the float forms of the next two are the hardware's. Their error, 2 + 1.2 |x| units in the last place
// and 2 units, is no more than the rounding of the predictors that they are given.

template <std::floating_point T>
CUMIX_LANE T exp(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<T, float>) {
    return __expf(x);
  } else
#endif
  {
    return std::exp(x);
  }
}

template <std::floating_point T>
CUMIX_LANE T reciprocal(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<T, float>) {
    return __fdividef(1.0F, x);
  } else
#endif
  {
    return T(1) / x;
  }
}

template <std::floating_point T>
CUMIX_LANE Exponential<T> exponential(T x) {
  const T minus_one = std::expm1(x);
  return {x < T(-0.5) ? exp(x) : minus_one + T(1), minus_one};
}

}  // namespace lane

using namespace lane;

}  // namespace cumix
