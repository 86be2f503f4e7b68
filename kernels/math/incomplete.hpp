#pragma once

#include "kernels/math/tail.hpp"

// The regularised incomplete gamma and beta functions. Each tail is the density's kernel, whose logarithm is written so
// that nothing of size a log a cancels, times a ratio of moderate size. The ratio is a series or a continued fraction
// for small shapes and a fixed quadrature for large ones, so the cost does not grow with the shapes.

namespace cumix {
namespace incomplete {

inline constexpr double large_shape = 100;
/// Under this shape, nearly all of the mass is in the lower tail even at small x, and 1 - P would lose digits.
inline constexpr double tiny_shape = 0.02;
inline constexpr int max_terms = 500;

CUMIX_SCALAR double remainder_of(double x) { return gamma_remainder(x).value; }

/// The mean of a function over a short interval, by Gauss's three-point rule.
template <class Function>
CUMIX_LANE double mean_over(double middle, double half_width, Function function) {
  double sum = 0;
  for (int node = -1; node <= 1; ++node) {
    sum += (node == 0 ? 8 : 5) * function(middle + node * 0.77459666924148337704 * half_width);
  }
  return sum / 18;
}

/// log Gamma(x + step) - log Gamma(x) for a tiny step: the integral of digamma, from x + 1 on.
CUMIX_SCALAR double log_gamma_step(double x, double step) {
  const auto digamma = [](double at) { return gamma_remainder(at).slope + log(at); };
  return step * mean_over(x + 1 + step / 2, step / 2, digamma) - std::log1p(step / x);
}

/// The log of (1 - u)^falling (1 + rate u)^rising, with its linear term replaced by -slope u. It is concave.
struct Decay {
  double slope;
  double falling;
  double rising;
  double rate;

  [[nodiscard]] CUMIX_LANE double operator()(double u) const {
    return (falling > 0 ? falling * log1p_minus_x(-u) : 0) + (rising > 0 ? rising * log1p_minus_x(rate * u) : 0) -
           slope * u;
  }
};

/// The integral of e^decay from 0 to where it has fallen to e^-36, by the 24-point rule of Gauss and Legendre.
CUMIX_SCALAR double integrate(Decay decay) {
  // Nodes on the first half of (0, 1), and their weights.
  static constexpr double rule[12][2] = {
      {0.00240639000148932, 0.0061706148999936},    {0.012635722014345251, 0.014265694314466832},
      {0.030862723998633622, 0.022138719408709904}, {0.056792236497799485, 0.02964929245771839},
      {0.08999900701304854, 0.03667324070554015},   {0.12993790421072282, 0.04309508076597664},
      {0.17595317403151223, 0.04880932605205694},   {0.22728926430558022, 0.05372213505798282},
      {0.2831032461869774, 0.0577528340268628},     {0.3424786601519183, 0.060835236463901696},
      {0.40444056626319186, 0.06291872817341415},   {0.4679715535686972, 0.06396909767337608}};
  constexpr double depth = 36;
  const double bend = decay.rising * decay.rate * decay.rate;
  double end = 2 * depth / (decay.slope + std::hypot(decay.slope, sqrt(2 * depth * (decay.falling + bend))));
  for (int step = 0; step < 2; ++step) {
    end += (decay(end) + depth) / (decay.slope + decay.falling * end / (1 - end) + bend * end / (1 + decay.rate * end));
  }
  double sum = 0;
  for (int node = 0; node < 24; ++node) {
    const double offset = rule[node / 2][0];
    sum += rule[node / 2][1] * exp(decay(end * (node % 2 == 0 ? offset : 1 - offset)));
  }
  return sum * end;
}

/// Evaluates first + a1 / (b1 + a2 / (b2 + ...)) forwards, by Lentz's method.
struct Fraction {
  CUMIX_LANE explicit Fraction(double first) : value(first), numerators(first) {}

  /// Returns whether the term still made a difference.
  CUMIX_LANE bool extend(double a, double b) {
    denominators = 1 / (b + a * denominators);
    numerators = b + a / numerators;
    const double change = numerators * denominators;
    value *= change;
    return std::fabs(change - 1) > 3e-16;
  }

  double value;
  double numerators;
  double denominators = 0;
};

/// log(1 + a sum_n t_n / (a + n)), where t_n = t_(n-1) (n x - scaled) / n: the last factor of a lower tail's series.
CUMIX_SCALAR double log_tiny_series(double a, double x, double scaled) {
  double term = 1;
  double sum = 0;
  for (int n = 1; n < max_terms && std::fabs(term) > 1e-17; ++n) {
    term *= x - scaled / n;
    sum += term / (a + n);
  }
  return std::log1p(a * sum);
}

/// I_x(a, b) over x^a y^b / B(a, b), by the fraction of DiDonato and Morris, whose terms do not cancel for x near 1.
CUMIX_SCALAR double beta_fraction(double a, double b, double x, double y, double shortfall) {
  Fraction fraction(a / (a + 1) * (shortfall + 1));
  for (int n = 1; n < max_terms; ++n) {
    const double inverse = 1 / (a + (2 * n - 1));
    const double common = n * ((b - n) * x) * inverse;
    if (!fraction.extend(common * ((a + (n - 1)) * inverse) * ((a + b + (n - 1)) * x),
                         n + common + (a + n) / (a + (2 * n + 1)) * (shortfall + 1 + n * (1 + y)))) {
      break;
    }
  }
  return 1 / fraction.value;
}

/// log(x^a y^b / B(a, b)): the log density of the logit of x.
CUMIX_SCALAR double log_beta_kernel(double a, double b, double x, double y, double shortfall) {
  const double total = a + b;
  return remainder_of(total) - remainder_of(a) - remainder_of(b) + log_likelihood_ratio(a, total * x, -shortfall) +
         log_likelihood_ratio(b, total * y, shortfall);
}

/// I_x(a, b), for x up to about the mean.
CUMIX_SCALAR Tail lower_beta(double a, double b, double x, double y, double shortfall) {
  if (x <= 0) {
    return {};
  }
  if (a < tiny_shape) {
    return {Side::lower, 1, a * log(x) + log_gamma_step(b, a) - log_gamma_step(1, a) + log_tiny_series(a, x, b * x)};
  }
  const double kernel = log_beta_kernel(a, b, x, y, shortfall);
  if (a >= large_shape && b >= large_shape) {
    return {Side::lower, integrate({(shortfall + x - y) / y, a - 1, b - 1, x / y}) / y, kernel};
  }
  return {Side::lower, beta_fraction(a, b, x, y, shortfall), kernel};
}

}  // namespace incomplete

/// log(x^a e^-x / Gamma(a)), where gap = x - a.
CUMIX_LANE double log_gamma_kernel(double a, double x, double gap) {
  return log_likelihood_ratio(a, x, gap) - incomplete::remainder_of(a);
}

/// Of the gamma distribution with shape a and scale 1, where gap = x - a.
CUMIX_SCALAR Tail gamma_tail(double a, double x, double gap) {
  using namespace incomplete;
  if (x <= 0 || x > 1e305) {
    return {x <= 0 ? Side::lower : Side::upper};
  }
  if (a < tiny_shape && gap < 1) {
    return {Side::lower, 1, a * log(x) - log_gamma_step(1, a) + log_tiny_series(a, 0, x)};
  }
  const double kernel = log_gamma_kernel(a, x, gap);
  if (a >= large_shape) {
    return gap < 0 ? Tail{Side::lower, integrate({-gap - 1, a - 1, 0, 0}), kernel}
                   : Tail{Side::upper, integrate({gap + 1, 0, a - 1, 1}), kernel};
  }
  if (gap < 1) {
    double term = 1 / a;
    double sum = term;
    for (int n = 1; n < max_terms && term > 1e-17 * sum; ++n) {
      term *= x / (a + n);
      sum += term;
    }
    return {Side::lower, sum, kernel};
  }
  Fraction fraction(gap + 1);
  for (int n = 1; n < max_terms && fraction.extend(n * (a - n), gap + (2 * n + 1)); ++n) {
  }
  return {Side::upper, 1 / fraction.value, kernel};
}

/// Of the beta distribution at x, where y = 1 - x and shortfall = a - (a + b) x, each to full relative precision.
CUMIX_LANE Tail beta_tail(double a, double b, double x, double y, double shortfall) {
  return shortfall > x - y ? incomplete::lower_beta(a, b, x, y, shortfall)
                           : incomplete::lower_beta(b, a, y, x, -shortfall).mirrored();
}

}  // namespace cumix
