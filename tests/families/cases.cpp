#include "tests/families/cases.hpp"

#include <algorithm>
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
#include <stdexcept>

#include "tests/families/known_tails.hpp"

namespace cumix::testing {
namespace {

using namespace tails;
using std::abs, std::acos, std::exp, std::lgamma, std::log, std::pow, std::sqrt;

template <class T>
const T pi = acos(T(-1));
template <class T>
const T half_log_two_pi = log(2 * acos(T(-1))) / 2;

template <class T>
T log_beta(T a, T b) {
  return lgamma(a) + lgamma(b) - lgamma(a + b);
}

template <class T>
T only_if(bool exists, T moment) {
  return exists ? moment : T(NAN);
}

/// A response, its trials and the predictors.
template <class T>
struct Point {
  T y;
  T n;
  const T* eta;
  T smoothing;

  [[nodiscard]] T first() const { return exp(eta[0]); }
  [[nodiscard]] T second() const { return exp(eta[1]); }
  [[nodiscard]] T square() const { return exp(2 * eta[0]); }
  [[nodiscard]] T ratio() const { return y / first(); }
  [[nodiscard]] T standard() const { return (y - eta[0]) / second(); }
  [[nodiscard]] T success() const { return 1 / (1 + exp(-eta[0])); }
  [[nodiscard]] T failure() const { return 1 / (1 + exp(eta[0])); }
  [[nodiscard]] T log_choices() const { return lgamma(n + 1) - lgamma(y + 1) - lgamma(n - y + 1); }
};

template <class T>
Textbook<T> binomial_density(const Point<T>& p) {
  return {p.log_choices() + p.y * log(p.success()) + (p.n - p.y) * log(p.failure()), p.n * p.success(),
          p.n * p.success() * p.failure()};
}

// In long double, Boost keeps only 11 digits at 1e9 trials.
Real binomial_tail(const Query& q) {
  return q.trials > 1e6 ? q.of(math::binomial_distribution<Quad>(q.trials, q.first), q.y)
                        : q.of(math::binomial_distribution<Real>(q.trials, q.first), q.y);
}

template <class T>
struct Case {
  std::string_view name;
  Textbook<T> (*density)(const Point<T>&);
  Real (*tail)(const Query&);
  TestValues values;
};

template <class T>
std::vector<Case<T>> make_cases() {
  using P = const Point<T>&;
  using R = Textbook<T>;
  const std::vector<double> shapes{1e-9, 0.019, 0.021, 0.4, 1, 2.5, 30, 99, 101, 5e3, 1e6, 1e9};
  const std::vector<double> means{1e-7, 0.3, 4, 9.9, 10, 37.5, 100, 1234.5, 1e6, 1e9};
  const std::vector<double> probabilities{1e-9, 0.02, 0.3, 0.5, 0.93, 1 - 1e-9};
  return {
      {"normal",
       [](P p) -> R {
         return {-p.standard() * p.standard() / 2 - p.eta[1] - half_log_two_pi<T>, p.eta[0], exp(2 * p.eta[1])};
       },
       [](const Query& q) { return q.of(math::normal_distribution<Real>(), (q.y - q.first) / q.second); },
       {{0, -3}, {1, 0.01}, {1}, {{0, 10}, {0, -0.5}}}},
      {"laplace",
       [](P p) -> R {
         return {-sqrt(p.standard() * p.standard() + p.smoothing * p.smoothing) - log(2 * p.second()), p.eta[0],
                 2 * exp(2 * p.eta[1])};
       },
       [](const Query& q) { return q.of(math::laplace_distribution<Real>(), (q.y - q.first) / q.second); },
       {{0, -3}, {1, 0.01}, {1}, {{0, 10}, {0, -0.5}}}},
      {"logistic",
       [](P p) -> R {
         const T size = abs(p.standard());
         return {-size - 2 * log(1 + exp(-size)) - p.eta[1], p.eta[0], pow(p.second() * pi<T>, 2) / 3};
       },
       [](const Query& q) { return q.of(math::logistic_distribution<Real>(), (q.y - q.first) / q.second); },
       {{0, -3}, {1, 0.01}, {1}, {{0, 10}, {0, -0.5}}}},
      {"cauchy",
       [](P p) -> R { return {-log(pi<T> * p.second() * (1 + pow(p.standard(), 2))), NAN, NAN}; },
       [](const Query& q) { return q.of(math::cauchy_distribution<Real>(), (q.y - q.first) / q.second); },
       {{0, -3}, {1, 0.01}, {1}, {{0, 12}, {0, -0.5}}}},
      {"gumbel",
       [](P p) -> R {
         return {-p.standard() - exp(-p.standard()) - p.eta[1], p.eta[0] + T(0.57721566490153286061L) * p.second(),
                 pow(p.second() * pi<T>, 2) / 6};
       },
       [](const Query& q) { return q.of(math::extreme_value_distribution<Real>(), (q.y - q.first) / q.second); },
       {{0, -3}, {1, 0.01}, {1}, {{0, 10}, {0, -0.5}}}},
      {"student_t",
       [](P p) -> R {
         const T df = exp(p.eta[2]);
         const T square = exp(2 * p.eta[1]);
         return {lgamma((df + 1) / 2) - lgamma(df / 2) - log(df * pi<T> * square) / 2 -
                     (df + 1) / 2 * log(1 + p.standard() * p.standard() / df),
                 only_if(df > 1, p.eta[0]), only_if(df > 2, square * df / (df - 2))};
       },
       [](const Query& q) { return q.of(math::students_t_distribution<Real>(q.third), (q.y - q.first) / q.second); },
       {{-3}, {0.5}, {0.035, 0.4, 1, 2.5, 15, 17, 300, 1e6, 1e15}, {{0, 12}, {0, -0.5}, {1, 0.5}}}},
      {"gamma",
       [](P p) -> R {
         const T a = p.second();
         return {a * log(a / p.first()) + (a - 1) * log(p.y) - a * p.ratio() - lgamma(a), p.first(), p.square() / a};
       },
       [](const Query& q) { return incomplete_gamma(q.lower, q.second, q.second * q.y / q.first); },
       {{1, 250}, shapes, {1}, {{0, 4}, {1, 2}}}},
      {"inverse_gamma",
       [](P p) -> R {
         const T a = p.second();
         const T scale = p.first() * a;
         return {a * log(scale) - lgamma(a) - (a + 1) * log(p.y) - scale / p.y, only_if(a > 1, scale / (a - 1)),
                 only_if(a > 2, scale * scale / ((a - 1) * (a - 1) * (a - 2)))};
       },
       [](const Query& q) { return incomplete_gamma(!q.lower, q.second, q.second * q.first / q.y); },
       {{1, 250}, {0.019, 0.4, 1, 2.5, 30, 101, 1e6, 1e9}, {1}, {{0, 4}, {1, 0.3}}}},
      {"lognormal",
       [](P p) -> R {
         const T a = p.second();
         return {-pow((log(p.y) - p.eta[0]) / a, 2) / 2 - log(p.y * a) - half_log_two_pi<T>, p.first() * exp(a * a / 2),
                 p.square() * exp(a * a) * (exp(a * a) - 1)};
       },
       [](const Query& q) { return q.of(math::lognormal_distribution<Real>(q.first, q.second), q.y); },
       {{0, -3}, {0.02, 0.7, 2}, {1}, {{0, 4}, {-0.3, -0.7}}}},
      {"inverse_gaussian",
       [](P p) -> R {
         const T a = p.second();
         return {log(a / (2 * pi<T> * p.y * p.y * p.y)) / 2 - a * pow(p.ratio() - 1, 2) / (2 * p.y), p.first(),
                 p.square() * p.first() / a};
       },
       [](const Query& q) { return inverse_gaussian(q); },
       {{1, 250}, {1e-9, 1e-4, 0.02, 1, 30, 5e3, 1e8}, {1}, {{0, 3}, {1, 5}}}},
      {"weibull",
       [](P p) -> R {
         const T a = p.second();
         const T mean = p.first() * exp(lgamma(1 + 1 / a));
         return {log(a / p.first()) + (a - 1) * log(p.ratio()) - exp(a * log(p.ratio())), mean,
                 p.square() * exp(lgamma(1 + 2 / a)) - mean * mean};
       },
       [](const Query& q) { return q.of(math::weibull_distribution<Real>(q.second, q.first), q.y); },
       {{1, 250}, {0.1, 0.7, 1, 2.5, 30, 1e4}, {1}, {{0, 4}, {0.2, 1}}}},
      {"chi_squared",
       [](P p) -> R {
         const T df = p.first();
         return {df / 2 * log(p.y / 2) - log(p.y) - p.y / 2 - lgamma(df / 2), df, 2 * df};
       },
       [](const Query& q) { return incomplete_gamma(q.lower, q.first / 2, q.y / 2); },
       {{1e-6, 0.5, 2, 7, 300, 1e9}, {0}, {1}, {{0.5, 3.5}}}},
      {"exponential",
       [](P p) -> R { return {-p.ratio() - p.eta[0], p.first(), p.square()}; },
       [](const Query& q) { return q.of_hazard(q.y / q.first); },
       {{1e-7, 1, 250}, {0}, {1}, {{-1, 3}}}},
      {"pareto",
       [](P p) -> R {
         const T a = p.second();
         const T scale = p.first() * a;
         return {log(a / scale) - (a + 1) * log(1 + p.y / scale), only_if(a > 1, scale / (a - 1)),
                 only_if(a > 2, scale * scale * a / ((a - 1) * (a - 1) * (a - 2)))};
       },
       [](const Query& q) { return q.of_hazard(q.second * std::log1p(q.y / (q.first * q.second))); },
       {{1, 250}, {0.02, 0.4, 1, 2.5, 30, 1e6, 1e15}, {1}, {{-2, 6}, {0.7, 0.3}}}},
      {"half_normal",
       [](P p) -> R {
         return {log(2 / pi<T>) / 2 - p.eta[0] - p.ratio() * p.ratio() / 2, p.first() * sqrt(2 / pi<T>),
                 p.square() * (1 - 2 / pi<T>)};
       },
       [](const Query& q) { return incomplete_gamma(q.lower, 0.5L, q.y * q.y / (2 * q.first * q.first)); },
       {{1e-7, 1, 250}, {0}, {1}, {{-1, 3}}}},
      {"half_cauchy",
       [](P p) -> R { return {log(2 / (pi<T> * p.first() * (1 + p.ratio() * p.ratio()))), NAN, NAN}; },
       [](const Query& q) { return 2 / pi<Real> * std::atan(q.lower ? q.y / q.first : q.first / q.y); },
       {{1e-7, 1, 250}, {0}, {1}, {{-2, 4}}}},
      {"beta",
       [](P p) -> R {
         const T phi = p.second();
         return {(phi * p.success() - 1) * log(p.y) + (phi * p.failure() - 1) * log(1 - p.y) -
                     log_beta(phi * p.success(), phi * p.failure()),
                 p.success(), p.success() * p.failure() / (phi + 1)};
       },
       [](const Query& q) {
         return incomplete_beta(q.lower, q.first * q.second, (1 - q.first) * q.second, std::fmin(q.y, 1));
       },
       {{1e-6, 0.02, 0.5, 0.93}, {0.6, 2, 30, 5e3, 1e6}, {1}, {{-1.5, 2}, {2.5, 3}}}},
      {"poisson",
       [](P p) -> R { return {p.y * p.eta[0] - p.first() - lgamma(p.y + 1), p.first(), p.first()}; },
       [](const Query& q) { return q.of(math::poisson_distribution<Real>(q.first), q.y); },
       {means, {0}, {1}, {{0.5, 3.5}}}},
      {"geometric",
       [](P p) -> R { return {p.y * log(p.success()) + log(p.failure()), p.first(), p.first() + p.square()}; },
       [](const Query& q) { return negative_binomial(q, 1); },
       {means, {0}, {1}, {{0, 4}}}},
      {"negbinomial",
       [](P p) -> R {
         const T mu = p.first();
         const T size = p.second();
         return {lgamma(p.y + size) - lgamma(size) - lgamma(p.y + 1) + size * log(size / (size + mu)) +
                     p.y * log(mu / (size + mu)),
                 mu, mu + mu * mu / size};
       },
       [](const Query& q) { return negative_binomial(q, q.second); },
       {{1e-7, 0.3, 9.9, 150, 1e6}, {1e-9, 0.019, 0.4, 1, 30, 101, 1e6, 1e15}, {1}, {{1, 4.5}, {1, 1.5}}}},
      {"bernoulli", binomial_density<T>, binomial_tail, {probabilities, {0}, {1}, {}}},
      {"binomial",
       binomial_density<T>,
       binomial_tail,
       {probabilities, {0}, {0, 1, 7, 20, 34, 500, 1e6, 1e9}, {{-1.5, 1.5}}}},
      {"beta_binomial",
       [](P p) -> R {
         const T phi = p.second();
         const T a = phi * p.success();
         const T b = phi * p.failure();
         return {p.log_choices() + log_beta(p.y + a, p.n - p.y + b) - log_beta(a, b), p.n * p.success(),
                 p.n * p.success() * p.failure() * (phi + p.n) / (phi + 1)};
       },
       [](const Query& q) { return beta_binomial(q); },
       {{1e-6, 0.3, 0.93}, {1e-4, 0.9, 2.5, 60, 1e5, 1e15}, {0, 1, 12, 2000, 2001, 60'000}, {{-1.5, 1.5}, {2.5, 3}}}}};
}

template <class T>
const Case<T>& case_of(std::string_view family) {
  static const std::vector<Case<T>> cases = make_cases<T>();
  const auto found = std::ranges::find(cases, family, &Case<T>::name);
  if (found == cases.end()) {
    throw std::invalid_argument("tests/families/cases.cpp has no entry for the family " + std::string(family));
  }
  return *found;
}

}  // namespace

template <class Real>
Textbook<Real> textbook_density(const FamilyTraits& family, Real y, Real trials, const Real* eta, Real smoothing) {
  return case_of<Real>(family.name).density({y, trials, eta, smoothing});
}

using Long = boost::multiprecision::number<boost::multiprecision::cpp_bin_float<80>, boost::multiprecision::et_off>;
template Textbook<Long> textbook_density(const FamilyTraits&, Long, Long, const Long*, Long);
template Textbook<long double> textbook_density(const FamilyTraits&, long double, long double, const long double*,
                                                long double);

long double known_tail(const FamilyTraits& family, const Law& law, Side side, long double y) {
  const bool lower = side == Side::lower;
  if (family.support != Support::real && (y < 0 || (y == 0 && family.continuous()))) {
    return lower ? 0 : 1;
  }
  if (family.support >= Support::binary && y >= law.trials) {
    return lower ? 1 : 0;
  }
  return case_of<long double>(family.name)
      .tail({law.parameter[0], law.parameter[1], law.parameter[2], law.trials, lower, y});
}

const TestValues& test_values(std::string_view family) { return case_of<long double>(family).values; }

}  // namespace cumix::testing
