#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "kernels/math/lane.hpp"

namespace cumix {

/// The CPU's lane type: N vector registers of rows. More than one gives the processor independent work during the long
/// dependency chains of exp and log. Subnormal arguments and results of those two count as zero.
template <class T, class Arch, int N = 1>
struct Simd {
  using Real = T;
  using Batch = xsimd::batch<T, Arch>;
  struct Mask {
    xsimd::batch_bool<T, Arch> part[N];
  };
  template <int count>
  using Resized = Simd<T, Arch, count>;
  static constexpr int size = N * Batch::size;

  Batch part[N];

  Simd() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  CUMIX_LANE explicit Simd(Number value) : Simd(each([&](int) { return Batch(static_cast<T>(value)); })) {}

  friend CUMIX_LANE Simd operator+(Simd a, Simd b) {
    return each([&](int i) { return a.part[i] + b.part[i]; });
  }
  friend CUMIX_LANE Simd operator-(Simd a, Simd b) {
    return each([&](int i) { return a.part[i] - b.part[i]; });
  }
  friend CUMIX_LANE Simd operator*(Simd a, Simd b) {
    return each([&](int i) { return a.part[i] * b.part[i]; });
  }
  friend CUMIX_LANE Simd operator/(Simd a, Simd b) {
    return each([&](int i) { return a.part[i] / b.part[i]; });
  }
  friend CUMIX_LANE Simd operator-(Simd a) {
    return each([&](int i) { return -a.part[i]; });
  }
  friend CUMIX_LANE Mask operator<(Simd a, Simd b) {
    return each<Mask>([&](int i) { return a.part[i] < b.part[i]; });
  }
  friend CUMIX_LANE Mask operator>(Simd a, Simd b) {
    return each<Mask>([&](int i) { return a.part[i] > b.part[i]; });
  }
  friend CUMIX_LANE Mask operator==(Simd a, Simd b) {
    return each<Mask>([&](int i) { return a.part[i] == b.part[i]; });
  }

  friend CUMIX_LANE Simd select(Mask mask, Simd a, Simd b) {
    return each([&](int i) { return xsimd::select(mask.part[i], a.part[i], b.part[i]); });
  }
  friend CUMIX_LANE Simd abs(Simd x) {
    return each([&](int i) { return xsimd::abs(x.part[i]); });
  }
  friend CUMIX_LANE Simd max(Simd a, Simd b) {
    return each([&](int i) { return xsimd::max(a.part[i], b.part[i]); });
  }
  friend CUMIX_LANE Simd sqrt(Simd x) {
    return each([&](int i) { return xsimd::sqrt(x.part[i]); });
  }
  friend CUMIX_LANE Simd multiply_add(Simd a, Simd b, Simd c) {
    return each([&](int i) { return xsimd::fma(a.part[i], b.part[i], c.part[i]); });
  }
  friend CUMIX_LANE Simd reciprocal(Simd x) { return Simd(1) / x; }
  friend CUMIX_LANE Simd exp(Simd x) { return exponential(x).value; }

  /// With x = n log 2 + r and |r| <= log 2 / 2, e^x = 2^n (1 + r + r^2 q(r)), where q is a Chebyshev fit. Adding
  /// `shifter` rounds n and leaves its biased form in the low bits, one shift away from 2^n. At the two ends of the
  /// clamp those bits spell 0 and infinity.
  friend CUMIX_LANE Exponential<Simd> exponential(Simd x) {
    const Simd lowest(-bias * log_two);
    const Simd highest((bias + 1) * log_two);
    const Simd shifter(1.5 * two_to_mantissa + bias);
    x = select(x < lowest, lowest, x);
    x = select(x > highest, highest, x);
    const Simd shifted = multiply_add(x, Simd(1 / log_two), shifter);
    const Simd n = shifted - shifter;
    const Simd r = multiply_add(n, Simd(-log_two_low), multiply_add(n, Simd(-log_two_high), x));
    Simd q;
    if constexpr (single) {
      q = polynomial(r, 0.5, 0.16666576989698775, 0.041666554617204574, 0.008363179052722578, 0.0013926183587713494);
    } else {
      q = polynomial(r, 0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062,
                     0.0013888888917213717, 0.00019841269863053618, 2.4801521295954376e-05, 2.7557268459997064e-06,
                     2.7620088445409746e-07, 2.510038549551032e-08);
    }
    const Simd small = multiply_add(q, r * r, r);
    const Simd value = (small + Simd(1)) * shifted.with_bits([](Bits bits) { return bits << mantissa; });
    return {value, select(n == Simd(0), small, value - Simd(1))};
  }

  /// With x = 2^n m and m within a factor sqrt 2 of 1, log m = 2 atanh s = 2 s + s^3 q(s^2) for s = (m - 1) / (m + 1).
  friend CUMIX_LANE Simd log(Simd x) {
    const Simd moved = x.with_bits([](Bits bits) { return bits + Bits(word(1) - word(root_half)); });
    const Simd n = moved.with_bits([](Bits bits) { return (bits >> mantissa) | Bits(word(two_to_mantissa)); }) -
                   Simd(two_to_mantissa + bias);
    const Simd m =
        moved.with_bits([](Bits bits) { return (bits & Bits((Word{1} << mantissa) - 1)) + Bits(word(root_half)); });
    const Simd s = (m - Simd(1)) / (m + Simd(1));
    const Simd square = s * s;
    Simd q;
    if constexpr (single) {
      q = polynomial(square, 2.0, 0.6666668504515603, 0.39988778282162807, 0.2958005304318844);
    } else {
      q = polynomial(square, 2.0, 0.666666666666667, 0.39999999999899444, 0.2857142862600327, 0.22222211130259878,
                     0.18182889455674947, 0.15331710618210773, 0.14616585424888623);
    }
    const Simd result = multiply_add(n, Simd(log_two_high), multiply_add(n, Simd(log_two_low), s * q));
    constexpr T infinity = std::numeric_limits<T>::infinity();
    constexpr T smallest = std::numeric_limits<T>::min();
    return select(x < Simd(smallest), Simd(-infinity), select(x < Simd(infinity), result, x));
  }

 private:
  static constexpr bool single = std::is_same_v<T, float>;
  using Word = std::conditional_t<single, std::uint32_t, std::uint64_t>;
  using Bits = xsimd::batch<Word, Arch>;
  static constexpr int mantissa = single ? 23 : 52;
  static constexpr double bias = single ? 127 : 1023;
  static constexpr double two_to_mantissa = Word{1} << mantissa;
  static constexpr double log_two = 0.6931471805599453;
  // The high part has enough trailing zero bits for its product with any exponent to be exact.
  static constexpr double log_two_high = single ? 0.693359375 : 0.693147180369123816490;
  static constexpr double log_two_low = single ? -2.12194440054690583e-4 : 1.90821492927058770002e-10;

  static constexpr double root_half = 0.70710678118654752;

  template <class Result = Simd, class Make>
  static CUMIX_LANE Result each(Make make) {
    Result result;
#pragma GCC unroll 4
    for (int i = 0; i < N; ++i) {
      result.part[i] = make(i);
    }
    return result;
  }

  static CUMIX_LANE constexpr Word word(double value) { return std::bit_cast<Word>(static_cast<T>(value)); }

  template <class Change>
  [[nodiscard]] CUMIX_LANE Simd with_bits(Change change) const {
    return each([&](int i) { return std::bit_cast<Batch>(change(std::bit_cast<Bits>(part[i]))); });
  }

  /// Coefficients from the constant term up.
  template <class... Rest>
  static CUMIX_LANE Simd polynomial(Simd x, double constant, Rest... rest) {
    if constexpr (sizeof...(rest) == 0) {
      return Simd(constant);
    } else {
      return multiply_add(polynomial(x, rest...), x, Simd(constant));
    }
  }
};

template <class Arch, int N>
inline constexpr bool is_single<Simd<float, Arch, N>> = true;

}  // namespace cumix
