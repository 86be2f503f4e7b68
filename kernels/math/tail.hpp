#pragma once

#include <cmath>

#include "kernels/math/special.hpp"

// CUMIX_SCALAR marks long functions of plain doubles, for the host and a device. They stay out of line, so a kernel
// holds one copy. Code that is compiled for each instruction set must not call them.
#ifdef __CUDACC__
#define CUMIX_SCALAR inline __host__ __device__ __noinline__
#else
#define CUMIX_SCALAR inline
#endif

namespace cumix {

enum class Side : bool { lower, upper };  ///< P(Y <= y), or P(Y > y).

CUMIX_LANE constexpr Side opposite(Side side) { return side == Side::lower ? Side::upper : Side::lower; }

/// A distribution function at one point, as the tail on one side: factor e^exponent. It is near 1 only with a factor
/// of 1, so both tails follow to full relative precision, and so do their logarithms where they underflow.
struct Tail {
  Side side = Side::lower;
  double factor = 0;
  double exponent = 0;

  [[nodiscard]] CUMIX_LANE double probability(Side wanted) const {
    if (wanted != side && factor == 1) {
      return 0 - std::expm1(exponent);
    }
    const double own = exponent == 0 ? factor : factor * exp(exponent);
    return wanted == side ? own : 1 - own;
  }

  [[nodiscard]] CUMIX_LANE double log_probability(Side wanted) const {
    return wanted == side ? log(factor) + exponent : log(probability(wanted));
  }

  [[nodiscard]] CUMIX_LANE Tail mirrored() const { return {opposite(side), factor, exponent}; }
};

/// P(Y > y) = exp(-hazard), from the logarithm of the cumulative hazard.
CUMIX_LANE Tail hazard_tail(double log_hazard) {
  return log_hazard < -40 ? Tail{Side::lower, 1, log_hazard} : Tail{Side::upper, 1, -exp(log_hazard)};
}

/// log(x / y), also where the ratio overflows. Near 1 it has full relative precision, which a large shape needs.
CUMIX_SCALAR double log_of_ratio(double x, double y) {
  const double ratio = x / y;
  if (std::fabs(ratio - 1) < 0.5) {
    return std::log1p((x - y) / y);
  }
  return ratio > 1e-300 && ratio < 1e300 ? log(ratio) : log(x) - log(y);
}

inline constexpr double inverse_root_two_pi = 0.39894228040143267794;

/// Of the standard normal distribution. Where erfc would underflow, by the asymptotic series of Mills's ratio.
CUMIX_SCALAR Tail normal_tail(double z) {
  const Side side = z > 0 ? Side::upper : Side::lower;
  const double x = std::fabs(z);
  if (x < 35) {
    return {side, 0.5 * std::erfc(x * 0.70710678118654752440)};
  }
  const double u = 1 / (x * x);
  const double series = 1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u * (1 - 11 * u)))));
  return {side, series * inverse_root_two_pi / x, -0.5 * x * x};
}

/// The x at which log P(Z > x) is `log_tail`, within 5e-4, for a tail up to a half (Abramowitz and Stegun, 26.2.23).
CUMIX_LANE double rough_normal_deviate(double log_tail) {
  const double t = sqrt(-2 * log_tail);
  return t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
}

/// The same to full precision, by two of Halley's steps on the log tail, whose slope is minus the hazard.
CUMIX_SCALAR double normal_deviate(double log_tail) {
  if (log_tail < -1e20) {
    return sqrt(-2 * log_tail);
  }
  double x = rough_normal_deviate(log_tail);
  for (int step = 0; step < 2; ++step) {
    const double reached = normal_tail(x).log_probability(Side::upper);
    const double hazard = x > 35 ? x + 1 / x : inverse_root_two_pi * exp(-0.5 * x * x - reached);
    const double newton = (reached - log_tail) / hazard;
    x += newton / (1 + 0.5 * newton * (hazard - x));
  }
  return x;
}

/// log(1 + x) - x, to full relative precision.
CUMIX_LANE double log1p_minus_x(double x) { return std::fabs(x) > 0.25 ? std::log1p(x) - x : log1p_series(x); }

/// count log(mean / count) - gap, where gap = mean - count: a Poisson log density, less its value at mean = count. The
/// caller knows the gap better than the subtraction would.
CUMIX_SCALAR double log_likelihood_ratio(double count, double mean, double gap) {
  if (std::fabs(gap) < 0.5 * count) {
    return count * log1p_minus_x(gap / count);
  }
  return count > 0 ? count * log_of_ratio(mean, count) - gap : -gap;
}

}  // namespace cumix
