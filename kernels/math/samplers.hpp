#pragma once

#include "kernels/math/tail.hpp"

// Exact samplers, whose expected cost is bounded whatever the parameters. `uniform()` gives independent draws on (0,
// 1).

namespace cumix {

/// Marsaglia's polar method.
template <class Uniform>
CUMIX_SCALAR double draw_normal(Uniform& uniform) {
  while (true) {
    const double u = 2 * uniform() - 1;
    const double v = 2 * uniform() - 1;
    if (const double square = u * u + v * v; square < 1 && square > 0) {
      return u * sqrt(-2 * log(square) / square);
    }
  }
}

/// The slope of a point that is uniform in the half disc.
template <class Uniform>
CUMIX_SCALAR double draw_cauchy(Uniform& uniform) {
  while (true) {
    const double u = 2 * uniform() - 1;
    if (const double v = uniform(); u * u + v * v < 1) {
      return u / v;
    }
  }
}

/// With scale 1, by the method of Marsaglia and Tsang. A shape under 1 is raised by 1, and the draw times U^(1 /
/// shape).
template <class Uniform>
CUMIX_SCALAR double draw_gamma(double shape, Uniform& uniform) {
  const double shrink = shape < 1 ? exp(log(uniform()) / shape) : 1;
  const double centre = shape + (shape < 1 ? 2.0 / 3 : -1.0 / 3);
  while (true) {
    const double z = draw_normal(uniform);
    const double step = z / (3 * sqrt(centre));
    const double gap = centre * step * (3 + step * (3 + step));
    const double draw = centre * (1 + step) * (1 + step) * (1 + step);
    if (step > -1 && !(log(uniform()) > 0.5 * z * z + log_likelihood_ratio(centre, draw, gap))) {
      return draw * shrink;
    }
  }
}

/// The logit of a beta draw. The factors U^(1 / shape) are kept as logarithms, since both may underflow.
template <class Uniform>
CUMIX_SCALAR double draw_beta_logit(double a, double b, Uniform& uniform) {
  const double first = draw_gamma(a + 1, uniform);
  const double second = draw_gamma(b + 1, uniform);
  const double shrink = log(uniform()) / a;
  return log(first / second) + (shrink - log(uniform()) / b);
}

namespace counts {

/// Under this mean, a count is drawn by inversion.
inline constexpr double large_mean = 10;

CUMIX_SCALAR double log_poisson(double count, double mean) {
  return saturated_count(count) + log_likelihood_ratio(count, mean, mean - count);
}

/// For masses with f(k + 1) / f(k) = (rate - decline k) / (k + 1). A draw that rounding leaves over is repeated.
template <class Uniform>
CUMIX_SCALAR double invert(double mass_at_zero, double rate, double decline, Uniform& uniform) {
  while (true) {
    double left = uniform();
    double mass = mass_at_zero;
    for (int count = 0; mass > 0; ++count) {
      left -= mass;
      if (left <= 0) {
        return count;
      }
      mass *= (rate - decline * count) / (count + 1);
    }
  }
}

/// Hoermann's transformed rejection: a uniform u on (-1/2, 1/2) proposes (2 a / (1/2 - |u|) + b) u + centre.
struct Hat {
  double a;
  double b;
  double centre;
  double squeeze;  ///< Away from the ends, a height under this is accepted at once.
  double scale;
};

template <class Uniform, class LogMass>
CUMIX_LANE double reject(const Hat& hat, double largest, Uniform& uniform, LogMass log_mass) {
  while (true) {
    const double u = uniform() - 0.5;
    const double height = uniform();
    const double margin = 0.5 - std::fabs(u);
    const double count = std::floor((2 * hat.a / margin + hat.b) * u + hat.centre);
    if (count < 0 || count > largest) {
      continue;
    }
    if ((margin >= 0.07 && height <= hat.squeeze) ||
        !(log(height * hat.scale / (hat.a / (margin * margin) + hat.b)) > log_mass(count))) {
      return count;
    }
  }
}

}  // namespace counts

template <class Uniform>
CUMIX_SCALAR double draw_poisson(double mean, Uniform& uniform) {
  if (mean < counts::large_mean) {
    return counts::invert(exp(-mean), mean, 0, uniform);
  }
  const double b = 0.931 + 2.53 * sqrt(mean);
  const counts::Hat hat{0.02483 * b - 0.059, b, mean + 0.43, 0.9277 - 3.6224 / (b - 2), 1.1239 + 1.1328 / (b - 3.4)};
  return counts::reject(hat, INFINITY, uniform, [=](double count) { return counts::log_poisson(count, mean); });
}

/// For p up to a half. The mass is in proportion to that of independent Poisson successes and failures.
template <class Uniform>
CUMIX_SCALAR double draw_binomial(double trials, double p, Uniform& uniform) {
  const double mean = trials * p;
  if (mean < counts::large_mean) {
    return counts::invert(exp(trials * std::log1p(-p)), mean / (1 - p), p / (1 - p), uniform);
  }
  const double sd = sqrt(mean * (1 - p));
  const double b = 1.15 + 2.53 * sd;
  const counts::Hat hat{0.0248 * b + 0.01 * p - 0.0873, b, mean + 0.5, 0.92 - 4.2 / b, (2.83 + 5.1 / b) * sd};
  const auto log_mass = [=](double count) {
    return counts::log_poisson(count, mean) + counts::log_poisson(trials - count, trials - mean);
  };
  return counts::reject(hat, trials, uniform,
                        [=](double count) { return log_mass(count) - log_mass(std::floor(mean + p)); });
}

}  // namespace cumix
