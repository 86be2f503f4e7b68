#pragma once

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cmath>
#include <numeric>
#include <vector>

// What cases.cpp needs for the distribution functions that Boost.Math lacks, or has with too few digits.

namespace cumix::testing::tails {

namespace math = boost::math;
using Real = long double;
using Quad = boost::multiprecision::cpp_bin_float_quad;

struct Query {
  Real first;
  Real second;
  Real third;
  Real trials;
  bool lower;
  Real y;

  template <class Known>
  [[nodiscard]] Real of(const Known& known, Real at) const {
    return static_cast<Real>(lower ? cdf(known, at) : cdf(complement(known, at)));
  }

  [[nodiscard]] Real of_hazard(Real hazard) const { return lower ? -std::expm1(-hazard) : std::exp(-hazard); }
};

inline Real incomplete_gamma(bool lower, Real shape, Real x) {
  // Gamma(shape) may overflow on the way to a tail of 0.
  const math::policies::policy<math::policies::overflow_error<math::policies::ignore_error>> policy;
  return lower ? math::gamma_p(shape, x, policy) : math::gamma_q(shape, x, policy);
}

inline Real inverse_gaussian(const Query& query) {
  const Quad root = sqrt(Quad(query.second) / query.y / 2);
  const Quad ratio = Quad(query.y) / query.first;
  if (root * abs(ratio - 1) > 100) {  // Near the end of the range of a long double.
    return query.lower == (ratio > 1) ? 1 : 0;
  }
  const Quad z = root * (ratio - 1);
  const Quad far = root * (ratio + 1);
  Quad reflected = 0;
  if (far < 50) {
    reflected = exp(2 * Quad(query.second) / query.first) * math::erfc(far);
  } else {  // Boost's erfc underflows, so this is its asymptotic series.
    Quad term = exp(-z * z) / (far * math::constants::root_pi<Quad>());
    for (int n = 1; n < 30; n += 2) {
      reflected += term;
      term *= -n / (2 * far * far);
    }
  }
  return static_cast<Real>(query.lower ? math::erfc(Quad(-z)) + reflected : math::erfc(z) - reflected) / 2;
}

/// Every mass, from its ratio to the one nearer the mean, and their total.
inline Real beta_binomial(const Query& query) {
  const auto trials = static_cast<int>(query.trials);
  const Real a = query.first * query.second;
  const Real b = (1 - query.first) * query.second;
  const auto ratio = [&](int k) { return (trials - k) * (k + a) / ((k + 1) * (trials - k - 1 + b)); };
  const auto middle = static_cast<int>(query.first * trials);
  std::vector<Real> masses(trials + 1);
  masses[middle] = 1;
  for (int k = middle; k < trials && masses[k] > 1e-4500L; ++k) {
    masses[k + 1] = masses[k] * ratio(k);
  }
  for (int k = middle; k > 0 && masses[k] > 1e-4500L; --k) {
    masses[k - 1] = masses[k] / ratio(k - 1);
  }
  const auto cut = masses.begin() + static_cast<int>(query.y) + 1;
  const Real below = std::accumulate(masses.begin(), cut, Real(0));
  const Real above = std::accumulate(cut, masses.end(), Real(0));
  return (query.lower ? below : above) / (below + above);
}

inline Real incomplete_beta(bool lower, Real a, Real b, Real x) {
  return lower ? math::ibeta(a, b, x) : math::ibetac(a, b, x);
}

inline Real negative_binomial(const Query& query, Real size) {
  const Real p = size / (query.first + size);
  return p < 0.5 ? incomplete_beta(query.lower, size, query.y + 1, p)
                 : incomplete_beta(!query.lower, query.y + 1, size, query.first / (query.first + size));
}

}  // namespace cumix::testing::tails
