#pragma once

#include <cmath>
#include <stdexcept>
#include <string_view>

#include "kernels/families/family.hpp"

// Each family as a textbook writes it, with no care for cancellation or overflow. Real is long double, or a number of
// as many digits as that takes.

namespace cumix::testing {

template <class Real>
struct Textbook {
  Real log_density;
  Real mean;  ///< NaN if it does not exist.
  Real variance;
};

namespace textbook {

using std::acos, std::exp, std::lgamma, std::log, std::pow, std::sqrt;

template <class Real>
const Real pi = acos(Real(-1));

template <class Real>
Real log_beta(Real a, Real b) {
  return lgamma(a) + lgamma(b) - lgamma(a + b);
}

template <class Real>
Real only_if(bool exists, Real moment) {
  return exists ? moment : Real(NAN);
}

template <class Real>
Textbook<Real> on_the_line(std::string_view family, Real y, const Real* eta, Real smoothing) {
  const Real mu = eta[0];
  const Real sigma = exp(eta[1]);
  const Real square = sigma * sigma;
  const Real z = (y - mu) / sigma;
  if (family == "normal") {
    static const Real constant = log(2 * pi<Real>) / 2;
    return {-z * z / 2 - eta[1] - constant, mu, square};
  }
  if (family == "laplace") {
    return {-sqrt(z * z + smoothing * smoothing) - log(2 * sigma), mu, 2 * square};
  }
  if (family == "logistic") {
    const Real size = z < 0 ? -z : z;
    return {-size - 2 * log(1 + exp(-size)) - eta[1], mu, square * pi<Real> * pi<Real> / 3};
  }
  if (family == "cauchy") {
    return {-log(pi<Real> * sigma * (1 + z * z)), NAN, NAN};
  }
  if (family == "gumbel") {
    return {-z - exp(-z) - eta[1], mu + Real(0.57721566490153286061L) * sigma, square * pi<Real> * pi<Real> / 6};
  }
  if (family == "student_t") {
    const Real df = exp(eta[2]);
    return {
        lgamma((df + 1) / 2) - lgamma(df / 2) - log(df * pi<Real> * square) / 2 - (df + 1) / 2 * log(1 + z * z / df),
        only_if(df > 1, mu), only_if(df > 2, square * df / (df - 2))};
  }
  throw std::invalid_argument("no textbook density for this family");
}

template <class Real>
Textbook<Real> of_counts(std::string_view family, Real y, Real n, const Real* eta) {
  const Real mu = exp(eta[0]);
  const Real p = mu / (1 + mu);
  const Real q = 1 / (1 + mu);
  if (family == "poisson") {
    return {y * eta[0] - mu - lgamma(y + 1), mu, mu};
  }
  if (family == "geometric") {
    return {y * log(p) + log(q), mu, mu + mu * mu};
  }
  if (family == "negbinomial") {
    const Real size = exp(eta[1]);
    return {
        lgamma(y + size) - lgamma(size) - lgamma(y + 1) + size * log(size / (size + mu)) + y * log(mu / (size + mu)),
        mu, mu + mu * mu / size};
  }
  const Real log_choices = lgamma(n + 1) - lgamma(y + 1) - lgamma(n - y + 1);
  if (family == "binomial" || family == "bernoulli") {
    return {log_choices + y * log(p) + (n - y) * log(q), n * p, n * p * q};
  }
  if (family == "beta_binomial") {
    const Real phi = exp(eta[1]);
    return {log_choices + log_beta(y + p * phi, n - y + q * phi) - log_beta(p * phi, q * phi), n * p,
            n * p * q * (phi + n) / (phi + 1)};
  }
  throw std::invalid_argument("no textbook density for this family");
}

template <class Real>
Textbook<Real> on_the_half_line(std::string_view family, Real y, const Real* eta) {
  const Real first = exp(eta[0]);
  const Real square = first * first;
  const Real z = y / first;
  if (family == "exponential") {
    return {-z - eta[0], first, square};
  }
  if (family == "half_normal") {
    return {log(2 / pi<Real>) / 2 - eta[0] - z * z / 2, first * sqrt(2 / pi<Real>), square * (1 - 2 / pi<Real>)};
  }
  if (family == "half_cauchy") {
    return {log(2 / (pi<Real> * first * (1 + z * z))), NAN, NAN};
  }
  if (family == "chi_squared") {
    return {first / 2 * log(y / 2) - log(y) - y / 2 - lgamma(first / 2), first, 2 * first};
  }
  const Real a = exp(eta[1]);
  if (family == "gamma") {
    return {a * log(a / first) + (a - 1) * log(y) - a * z - lgamma(a), first, square / a};
  }
  if (family == "lognormal") {
    return {-pow((log(y) - eta[0]) / a, 2) / 2 - log(y * a * sqrt(2 * pi<Real>)), first * exp(a * a / 2),
            square * exp(a * a) * (exp(a * a) - 1)};
  }
  if (family == "inverse_gaussian") {
    return {log(a / (2 * pi<Real> * y * y * y)) / 2 - a * (z - 1) * (z - 1) / (2 * y), first, square * first / a};
  }
  if (family == "weibull") {
    const Real mean = first * exp(lgamma(1 + 1 / a));
    return {log(a / first) + (a - 1) * log(z) - exp(a * log(z)), mean, square * exp(lgamma(1 + 2 / a)) - mean * mean};
  }
  const Real scale = first * a;
  if (family == "inverse_gamma") {
    return {a * log(scale) - lgamma(a) - (a + 1) * log(y) - scale / y, only_if(a > 1, scale / (a - 1)),
            only_if(a > 2, scale * scale / ((a - 1) * (a - 1) * (a - 2)))};
  }
  if (family == "pareto") {
    return {log(a / scale) - (a + 1) * log(1 + y / scale), only_if(a > 1, scale / (a - 1)),
            only_if(a > 2, scale * scale * a / ((a - 1) * (a - 1) * (a - 2)))};
  }
  throw std::invalid_argument("no textbook density for this family");
}

template <class Real>
Textbook<Real> beta(Real y, const Real* eta) {
  const Real phi = exp(eta[1]);
  const Real a = phi / (1 + exp(-eta[0]));
  const Real b = phi / (1 + exp(eta[0]));
  return {(a - 1) * log(y) + (b - 1) * log(1 - y) - log_beta(a, b), a / phi, a * b / (phi * phi * (phi + 1))};
}

}  // namespace textbook

template <class Real>
Textbook<Real> textbook_density(const FamilyTraits& family, Real y, Real trials, const Real* eta, Real smoothing) {
  if (family.support == Support::real) {
    return textbook::on_the_line(family.name, y, eta, smoothing);
  }
  if (family.support == Support::unit) {
    return textbook::beta(y, eta);
  }
  return family.continuous() ? textbook::on_the_half_line(family.name, y, eta)
                             : textbook::of_counts(family.name, y, trials, eta);
}

}  // namespace cumix::testing
