#include "tests/families/known_tails.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/cauchy.hpp>
#include <boost/math/distributions/extreme_value.hpp>
#include <boost/math/distributions/laplace.hpp>
#include <boost/math/distributions/logistic.hpp>
#include <boost/math/distributions/lognormal.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/distributions/weibull.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace cumix::testing {
namespace {

namespace math = boost::math;
using Real = long double;
using Quad = boost::multiprecision::cpp_bin_float_quad;

struct Query {
  std::string_view family;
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

Real incomplete_gamma(bool lower, Real shape, Real x) {
  // Gamma(shape) may overflow on the way to a tail of 0.
  const math::policies::policy<math::policies::overflow_error<math::policies::ignore_error>> policy;
  return lower ? math::gamma_p(shape, x, policy) : math::gamma_q(shape, x, policy);
}

Real on_the_line(const Query& query) {
  const Real z = (query.y - query.first) / query.second;
  if (query.family == "normal") {
    return query.of(math::normal_distribution<Real>(), z);
  }
  if (query.family == "laplace") {
    return query.of(math::laplace_distribution<Real>(), z);
  }
  if (query.family == "logistic") {
    return query.of(math::logistic_distribution<Real>(), z);
  }
  if (query.family == "cauchy") {
    return query.of(math::cauchy_distribution<Real>(), z);
  }
  if (query.family == "gumbel") {
    return query.of(math::extreme_value_distribution<Real>(), z);
  }
  if (query.family == "student_t") {
    return query.of(math::students_t_distribution<Real>(query.third), z);
  }
  throw std::invalid_argument("no known tail for this family");
}

Real inverse_gaussian(const Query& query) {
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

Real above_zero(const Query& query) {
  const auto [family, first, second, third, trials, lower, y] = query;
  if (family == "gamma") {
    return incomplete_gamma(lower, second, second * y / first);
  }
  if (family == "inverse_gamma") {
    return incomplete_gamma(!lower, second, second * first / y);
  }
  if (family == "chi_squared") {
    return incomplete_gamma(lower, first / 2, y / 2);
  }
  if (family == "lognormal") {
    return query.of(math::lognormal_distribution<Real>(first, second), y);
  }
  if (family == "inverse_gaussian") {
    return inverse_gaussian(query);
  }
  if (family == "weibull") {
    return query.of(math::weibull_distribution<Real>(second, first), y);
  }
  if (family == "exponential") {
    return query.of_hazard(y / first);
  }
  if (family == "pareto") {
    return query.of_hazard(second * std::log1p(y / (first * second)));
  }
  if (family == "half_normal") {
    return incomplete_gamma(lower, 0.5L, y * y / (2 * first * first));
  }
  if (family == "half_cauchy") {
    return 2 * std::numbers::inv_pi_v<Real> * std::atan(lower ? y / first : first / y);
  }
  if (family == "beta") {
    const Real a = first * second;
    const Real b = (1 - first) * second;
    return lower ? math::ibeta(a, b, std::fmin(y, 1)) : math::ibetac(a, b, std::fmin(y, 1));
  }
  throw std::invalid_argument("no known tail for this family");
}

/// Every mass, from its ratio to the one nearer the mean, and their total.
Real beta_binomial(const Query& query) {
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

Real of_counts(const Query& query) {
  const auto [family, first, second, third, trials, lower, y] = query;
  if (family == "poisson") {
    return query.of(math::poisson_distribution<Real>(first), y);
  }
  if (family == "negbinomial" || family == "geometric") {
    const Real size = family == "geometric" ? 1 : second;
    if (const Real p = size / (first + size); p < 0.5) {
      return lower ? math::ibeta(size, y + 1, p) : math::ibetac(size, y + 1, p);
    }
    const Real q = first / (first + size);
    return lower ? math::ibetac(y + 1, size, q) : math::ibeta(y + 1, size, q);
  }
  if (y >= trials) {
    return lower ? 1 : 0;
  }
  if (family == "beta_binomial") {
    return beta_binomial(query);
  }
  // In long double, Boost keeps only 11 digits at 1e9 trials.
  return trials > 1e6 ? query.of(math::binomial_distribution<Quad>(trials, first), y)
                      : query.of(math::binomial_distribution<Real>(trials, first), y);
}

}  // namespace

long double known_tail(const FamilyTraits& family, const Law& law, Side side, long double y) {
  const Query query{
      family.name, law.parameter[0], law.parameter[1], law.parameter[2], law.trials, side == Side::lower, y};
  if (family.support == Support::real) {
    return on_the_line(query);
  }
  if (y < 0 || (y == 0 && family.continuous())) {
    return query.lower ? 0 : 1;
  }
  return family.continuous() ? above_zero(query) : of_counts(query);
}

}  // namespace cumix::testing
