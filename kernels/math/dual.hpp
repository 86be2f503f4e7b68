#pragma once

#include "kernels/math/lane.hpp"

namespace cumix {

/// A lane with its derivatives along N directions.
template <class V, int N>
struct Dual {
  V value;
  V slope[N];

  Dual() = default;

  /// A constant.
  template <class Number>
  CUMIX_LANE explicit Dual(Number constant) : Dual(build(V(constant), [](int /*i*/) { return V(0); })) {}

  /// The variable of one direction.
  static CUMIX_LANE Dual variable(V at, int direction) {
    Dual result(at);
    result.slope[direction] = V(1);
    return result;
  }

  friend CUMIX_LANE Dual operator+(const Dual& a, const Dual& b) {
    return build(a.value + b.value, [&](int i) { return a.slope[i] + b.slope[i]; });
  }
  friend CUMIX_LANE Dual operator-(const Dual& a, const Dual& b) {
    return build(a.value - b.value, [&](int i) { return a.slope[i] - b.slope[i]; });
  }
  friend CUMIX_LANE Dual operator*(const Dual& a, const Dual& b) {
    return build(a.value * b.value, [&](int i) { return a.slope[i] * b.value + a.value * b.slope[i]; });
  }
  friend CUMIX_LANE Dual operator/(const Dual& a, const Dual& b) {
    const V inverse = reciprocal(b.value);
    const V ratio = a.value * inverse;
    return build(ratio, [&](int i) { return (a.slope[i] - ratio * b.slope[i]) * inverse; });
  }
  friend CUMIX_LANE Dual operator-(const Dual& x) { return x.chain(-x.value, V(-1)); }
  friend CUMIX_LANE auto operator<(const Dual& a, const Dual& b) { return a.value < b.value; }
  friend CUMIX_LANE auto operator>(const Dual& a, const Dual& b) { return a.value > b.value; }
  friend CUMIX_LANE auto operator==(const Dual& a, const Dual& b) { return a.value == b.value; }

  template <class Mask>
  friend CUMIX_LANE Dual select(const Mask& mask, const Dual& a, const Dual& b) {
    return build(select(mask, a.value, b.value), [&](int i) { return select(mask, a.slope[i], b.slope[i]); });
  }
  friend CUMIX_LANE Dual abs(const Dual& x) { return x.chain(abs(x.value), select(x.value < V(0), V(-1), V(1))); }
  friend CUMIX_LANE Dual max(const Dual& a, const Dual& b) { return select(a < b, b, a); }
  friend CUMIX_LANE Dual log(const Dual& x) { return x.chain(log(x.value), reciprocal(x.value)); }
  friend CUMIX_LANE Dual sqrt(const Dual& x) {
    const V root = sqrt(x.value);
    return x.chain(root, V(0.5) * reciprocal(root));
  }
  friend CUMIX_LANE Dual reciprocal(const Dual& x) {
    const V inverse = reciprocal(x.value);
    return x.chain(inverse, -inverse * inverse);
  }
  friend CUMIX_LANE Dual exp(const Dual& x) {
    const V power = exp(x.value);
    return x.chain(power, power);
  }
  friend CUMIX_LANE Exponential<Dual> exponential(const Dual& x) {
    const Exponential<V> power = exponential(x.value);
    return {x.chain(power.value, power.value), x.chain(power.minus_one, power.value)};
  }

 private:
  template <class Slope>
  static CUMIX_LANE Dual build(V at, Slope slope_of) {
    Dual result;
    result.value = at;
    result.fill(slope_of);
    return result;
  }

  /// GCC would leave a loop over three directions rolled, and so keep every number in memory.
  template <int i = 0, class Slope>
  CUMIX_LANE void fill(Slope slope_of) {
    if constexpr (i < N) {
      slope[i] = slope_of(i);
      fill<i + 1>(slope_of);
    }
  }

  /// f of this number, given f and f' at its value.
  [[nodiscard]] CUMIX_LANE Dual chain(V at, V derivative) const {
    return build(at, [&](int i) { return derivative * slope[i]; });
  }
};

template <class V>
inline constexpr bool is_dual = false;

template <class V, int N>
inline constexpr bool is_dual<Dual<V, N>> = true;

template <class V, int N>
inline constexpr bool is_single<Dual<V, N>> = is_single<V>;

}  // namespace cumix
