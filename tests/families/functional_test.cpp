// Functionals of whole mixtures, against brute force.

#include <boost/math/distributions/normal.hpp>
#include <boost/math/quadrature/tanh_sinh.hpp>
#include <numbers>
#include <set>

#include "tests/families/support.hpp"

namespace cumix::testing {
namespace {

using Members = std::vector<Member>;

std::vector<Members> mixtures() {
  return {
      {{"normal", {{0, 1}}, 0.5}, {"normal", {{1.5, 0.6}}, 0.3}, {"normal", {{-1, 3}}, 0.2}},
      {{"normal", {{-1e4, 1}}, 0.375}, {"normal", {{5, 1e-4}}, 0.125}, {"normal", {{300, 20}}, 0.5}},
      {{"normal", {{0, 1}}, 0.5}, {"normal", {{1.9, 1}}, 0.5}},
      {{"laplace", {{2, 0.5}}}},
      {{"laplace", {{0, 1}}, 0.25}, {"normal", {{1, 0.7}}, 0.749}, {"normal", {{4, 1e-5}}, 0.001}},
      {{"gamma", {{2, 0.05}}}},
      {{"gamma", {{2, 0.6}}, 0.25}, {"gamma", {{500, 1e4}}, 0.75}},
      {{"gamma", {{2, 3}}, 0.5}, {"gamma", {{3.5, 9}}, 0.5}},
      {{"gamma", {{2, 1.02}}, 0.875}, {"normal", {{-1, 2}}, 0.125}},
      {{"poisson", {{0.01}}}},
      {{"poisson", {{4.2}}, 0.5}, {"poisson", {{7.7}}, 0.5}},
      {{"poisson", {{1e7}}, 0.25}, {"poisson", {{1.0004e7}}, 0.75}},
      {{"negbinomial", {{300, 0.2}}, 0.125}, {"poisson", {{40.5}}, 0.375}, {"negbinomial", {{900, 400}}, 0.5}},
      {{"binomial", {{0.2}, 60}, 0.5}, {"binomial", {{0.97}, 60}, 0.5}},
      {{"bernoulli", {{0.2}}, 0.25}, {"bernoulli", {{0.9}}, 0.75}},
      {{"cauchy", {{2, 0.5}}}},
      {{"student_t", {{0, 1, 1.5}}, 0.5}, {"cauchy", {{3, 0.2}}, 0.125}, {"normal", {{-20, 2}}, 0.375}},
      {{"student_t", {{0, 1, 3.1}}, 0.5}, {"student_t", {{2.5, 1, 1e12}}, 0.5}},
      {{"logistic", {{0, 1}}, 0.5}, {"gumbel", {{3, 0.8}}, 0.25}, {"half_normal", {{0.5}}, 0.25}},
      {{"lognormal", {{0, 2}}, 0.5}, {"lognormal", {{-1, 1.5}}, 0.5}},
      {{"inverse_gaussian", {{5, 0.3}}, 0.375}, {"weibull", {{0.6, 1.7}}, 0.375}, {"chi_squared", {{5}}, 0.25}},
      {{"inverse_gamma", {{2, 0.9}}, 0.75}, {"half_cauchy", {{30}}, 0.25}},
      {{"pareto", {{2, 1.2}}, 0.5}, {"exponential", {{0.1}}, 0.25}, {"inverse_gamma", {{9, 1e3}}, 0.25}},
      {{"beta", {{0.2, 30}}, 0.5}, {"beta", {{0.9, 11}}, 0.5}},
      {{"beta", {{0.45, 1.6}}}},
      {{"beta", {{0.5, 2}}, 0.25}, {"beta", {{0.02, 60}}, 0.75}},
      {{"geometric", {{40}}, 0.5}, {"poisson", {{12}}, 0.5}},
      {{"beta_binomial", {{0.48, 1.2}, 40}, 0.875}, {"binomial", {{0.96}, 40}, 0.125}},
      {{"beta_binomial", {{0.3, 50}, 2500}}},
  };
}

class FunctionalTest : public ::testing::TestWithParam<int> {
 protected:
  Members members_ = mixtures()[GetParam()];
  RowMixture mixture_{members_};
  bool continuous_ = members_[0].continuous();

  [[nodiscard]] bool at_end(double y) const {
    const Support support = builtin_traits.at(members_[0].index()).support;
    return continuous_ && support != Support::real && (y <= 0 || (support == Support::unit && y >= 1));
  }

  /// Points that cover every component.
  [[nodiscard]] std::set<double> landmarks() const {
    std::set<double> points{0};
    for (const Member& member : members_) {
      for (const double p : {1e-14, 1e-10, 1e-6, 1e-4, 0.02, 0.5, 0.98, 1 - 1e-4, 1 - 1e-6, 1 - 1e-10, 1 - 1e-14}) {
        points.insert(RowMixture({{member.family, member.law}})(Functional::quantile, p));
      }
    }
    return points;
  }

  [[nodiscard]] double density(double t) const {
    double sum = 0;
    for (const Member& member : members_) {
      sum += member.weight * distribution::height_of(member.component(), t).value;
    }
    return sum;
  }

  /// With the distribution function that the family test checks.
  [[nodiscard]] double squared_tail(Side side, double t) const {
    double sum = 0;
    for (const Member& member : members_) {
      sum += member.weight * distribution::tail_of(member.component(), t).probability(side);
    }
    return sum * sum;
  }

  double plain_crps(double y) {
    long double sum = 0;
    if (!continuous_) {
      const auto first = static_cast<Row>(std::fmin(y, mixture_(Functional::quantile, 1e-12)));
      const auto last = static_cast<Row>(std::fmax(y, mixture_(Functional::quantile, 1 - 1e-12)));
      for (Row count = first; count <= last; ++count) {
        const auto t = static_cast<double>(count);
        sum += squared_tail(t < y ? Side::lower : Side::upper, t);
      }
      return static_cast<double>(sum);
    }
    std::set<double> points = landmarks();
    points.insert(y);
    boost::math::quadrature::tanh_sinh<double> rule;
    for (auto end = std::next(points.begin()); end != points.end(); ++end) {
      const double start = *std::prev(end);
      const Side side = start < y ? Side::lower : Side::upper;
      const auto integrand = [&](double u) { return squared_tail(side, start + (*end - start) * (u + 1) / 2); };
      sum += (*end - start) / 2 * rule.integrate(integrand, 1e-12);
    }
    return static_cast<double>(sum);
  }
};
INSTANTIATE_TEST_SUITE_P(Mixtures, FunctionalTest, ::testing::Range(0, static_cast<int>(mixtures().size())));

TEST_P(FunctionalTest, QuantilesInvertTheCdf) {
  for (const double p : {1e-200, 1e-12, 0.001, 0.05, 0.2, 0.375, 0.4, 0.5, 0.77, 0.95, 0.9995, 1 - 1e-12}) {
    const double t = mixture_(Functional::quantile, p);
    if (std::isinf(t)) {
      EXPECT_GT(mixture_.reference(Side::lower, -1e140), p);
      continue;
    }
    const long double gap = continuous_ ? 1e-11 * std::fabs(t) + (t == 0 ? 1e-300 : 0) : 0;
    const auto excess = [&](long double at) {
      return p > 0.5 ? 1 - mixture_.reference(Side::upper, at) / (1 - p) : mixture_.reference(Side::lower, at) / p - 1;
    };
    EXPECT_GE(excess(t + gap), -1e-13) << p << " " << t;
    EXPECT_LE(excess(continuous_ ? t - gap : t - 1), 1e-13) << p << " " << t;
  }
}

TEST_P(FunctionalTest, ResidualsAreNormalQuantilesOfTheCdf) {
  const boost::math::normal_distribution<long double> normal;
  for (const double y : landmarks()) {
    if (at_end(y)) {
      continue;
    }
    const long double reached = mixture_.reference(Side::lower, y);
    EXPECT_NEAR(mixture_(Functional::cdf, y), reached, 1e-9 * reached + 1e-300) << y;
    const double share = continuous_ ? 1 : RowDraws({7, Purpose::simulation}, 0, 0)();
    const Side side = reached < 0.5 ? Side::lower : Side::upper;
    const long double tail = share * mixture_.reference(side, y) + (1 - share) * mixture_.reference(side, y - 1);
    const double residual = mixture_(Functional::residual, y);
    EXPECT_TRUE(std::isfinite(residual)) << y;
    if (tail > 1e-4000L) {
      EXPECT_NEAR(side == Side::lower ? residual : -residual, quantile(normal, tail), 1e-10) << y;
    }
  }
}

TEST_P(FunctionalTest, CrpsIsTheIntegralOfTheSquaredError) {
  for (const double p : {1e-5, 0.3, 0.55, 0.9, 1 - 1e-7}) {
    if (const double y = mixture_(Functional::quantile, p); !at_end(y)) {
      const double exact = plain_crps(y);
      EXPECT_NEAR(mixture_(Functional::crps, y), exact, 1e-8 * exact) << y;
    }
  }
}

TEST_P(FunctionalTest, NoPointIsHigherThanTheMode) {
  const double highest = density(mixture_(Functional::mode));
  const std::set<double> points = landmarks();
  for (auto end = std::next(points.begin()); end != points.end(); ++end) {
    for (int i = 0; i <= 5000; ++i) {
      const double t = std::lerp(*std::prev(end), *end, i / 5000.0);
      ASSERT_LE(density(continuous_ ? t : std::floor(t)), highest * (1 + 1e-12)) << t;
    }
  }
}

TEST_P(FunctionalTest, ComponentsWithoutWeightChangeNothing) {
  for (const auto& [value, weight] : {std::pair<double, double>(NAN, 0), {INFINITY, 0}, {INFINITY, 1e-200}}) {
    Members more = members_;
    more.insert(more.begin(), {members_[0].family, {{value, value, value}, members_[0].law.trials}, weight});
    RowMixture burdened(more);
    for (const Functional kind :
         {Functional::cdf, Functional::residual, Functional::crps, Functional::quantile, Functional::mode}) {
      const double argument = kind == Functional::quantile ? 0.3 : mixture_(Functional::quantile, 0.9);
      const double expected = mixture_(kind, argument);
      EXPECT_NEAR(burdened(kind, argument), expected, 1e-8 * std::fabs(expected))
          << static_cast<int>(kind) << " " << weight;
    }
  }
}

TEST(Functionals, ResidualsStayAccurateWhereTheTailUnderflows) {
  RowMixture normal({{"normal", {{1, 2}}}});
  for (const double z : {-1e12, -1e5, -40.0, -34.9, 35.1, 38.5, 300.0, 1e9}) {
    EXPECT_NEAR(normal(Functional::residual, 1 + 2 * z), z, 1e-14 * std::fabs(z));
  }
  // The log of the tail is -mu, and that of the normal's is -z^2 / 2 to a relative 1e-8.
  EXPECT_NEAR(RowMixture({{"poisson", {{2e9}}}})(Functional::residual, 0), -std::sqrt(4e9), 1e-3);
}

TEST(Functionals, OverflowedParametersActAsTheirLimits) {
  RowMixture escaped({{"poisson", {{INFINITY}}, 0.25}, {"negbinomial", {{3.5, INFINITY}}, 0.75}});
  EXPECT_NEAR(escaped(Functional::cdf, 1), 0.75 * 4.5 * std::exp(-3.5), 1e-14);
  EXPECT_EQ(escaped(Functional::quantile, 0.375), 3);
  EXPECT_EQ(escaped(Functional::quantile, 0.9), INFINITY);
  EXPECT_EQ(escaped(Functional::mode), 3);
  RowMixture point({{"normal", {{2, 0}}, 0.5}, {"laplace", {{0, 1}}, 0.5}});
  EXPECT_NEAR(point(Functional::quantile, 0.7), 2, 1e-15);
  EXPECT_EQ(point(Functional::mode), 2);
  EXPECT_TRUE(std::isnan(RowMixture({{"gamma", {{NAN, 1}}}})(Functional::draw)));
}

TEST(Functionals, TheCrpsOfAPowerLawHasItsClosedFormUntilItCeasesToExist) {
  // With scale s = a sigma and tail S at y, it is y - 2 s (1 - S^(1 - 1 / a)) / (a - 1) + s / (2 a - 1).
  for (const double a : {0.501, 0.6, 0.9, 2.9, 3.1, 50.0}) {
    for (const double y : {0.0, 1.5, 1e6}) {
      const double scale = 2 * a;
      const double exact = y - 2 * scale * (1 - std::pow(1 + y / scale, 1 - a)) / (a - 1) + scale / (2 * a - 1);
      EXPECT_NEAR(RowMixture({{"pareto", {{2, a}}}})(Functional::crps, y), exact, 1e-8 * exact) << a << " " << y;
    }
  }
  RowMixture halves({{"pareto", {{2, 0.6}}, 0.25}, {"pareto", {{2, 0.6}}, 0.75}});
  EXPECT_NEAR(halves(Functional::crps, 0), 6, 6e-8);
  EXPECT_NEAR(RowMixture({{"cauchy", {{1, 3}}}})(Functional::crps, 1), 3 * std::log(4) / std::numbers::pi, 1e-8);
  EXPECT_TRUE(std::isnan(RowMixture({{"normal", {{0, 1}}, 0.9}, {"student_t", {{0, 1, 0.5}}, 0.1}})(Functional::crps)));
}

TEST(Functionals, TheMedianOfTwoEqualComponentsIsHalfwayBetweenThem) {
  EXPECT_NEAR(RowMixture({{"normal", {{0, 1}}, 0.5}, {"normal", {{40, 1}}, 0.5}})(Functional::quantile, 0.5), 20, 1e-9);
}

}  // namespace
}  // namespace cumix::testing
