// The common test of a family's distribution function, mode and sampler.

#include <boost/math/distributions/chi_squared.hpp>

#include <ranges>
#include "tests/families/support.hpp"

namespace cumix::testing {
namespace {

std::vector<Member> members_of(const std::string& family) {
  const TestValues& values = test_values(family);
  std::vector<Member> members;
  for (const auto [first, second, third] :
       std::views::cartesian_product(values.firsts, values.seconds, values.thirds)) {
    members.push_back({family, {{first, second, third}, third}});
  }
  return members;
}

std::string describe(const Member& member) {
  return ::testing::PrintToString(
      std::tuple(member.law.parameter[0], member.law.parameter[1], member.law.parameter[2]));
}

/// Only a tail that is heavy enough may overflow.
bool in_support(const Member& member, double y) {
  const Support support = builtin_traits.at(member.index()).support;
  if (!member.continuous()) {
    return y >= 0 && y == std::floor(y) && (support == Support::count || y <= member.law.trials);
  }
  const bool may_overflow = distribution::power_law_of(member.component()).index < 0.05;
  return (std::isfinite(y) || (may_overflow && std::isinf(y))) && (support == Support::real || y > 0) &&
         (support != Support::unit || y < 1);
}

class DistributionTest : public ::testing::TestWithParam<FamilyTraits> {};
INSTANTIATE_TEST_SUITE_P(Builtin, DistributionTest, ::testing::ValuesIn(builtin_traits),
                         [](const auto& info) { return info.param.name; });

TEST_P(DistributionTest, GivesBackWhatItObserved) {
  distribution::with_family(Member{GetParam().name}.index(), []<class F>(F) {
    const double trials = F::traits.support == Support::successes ? 12 : 1;
    for (const double y : {F::traits.continuous() ? 0.37 : 0, F::traits.support == Support::unit ? 0.99 : trials}) {
      double data[max_law_data];
      F::observe(y, trials, data);
      EXPECT_DOUBLE_EQ(F::response(data), y);
      EXPECT_EQ(F::trials(data), trials);
    }
  });
}

TEST_P(DistributionTest, BothTailsMatchBoost) {
  for (const Member& member : members_of(GetParam().name)) {
    const auto [mean, spread] = member.bulk();
    std::vector<double> points{0, 1, 2, 0.7 * mean, 1.6 * mean};
    for (const double z : {-60.0, -20.0, -6.0, -2.0, -0.3, 0.0, 0.01, 0.5, 1.5, 4.0, 9.0, 36.0, 100.0}) {
      points.push_back(mean + z * spread);
    }
    if (GetParam().power_tail != PowerTail::none) {
      points.insert(points.end(), {-1e30, 1e9, 1e19, 1e21, 1e200});
    }
    if (GetParam().continuous()) {
      points.insert(points.end(), {1e-3 * mean, 1e-40 * mean, 1 - 1e-12});
    }
    for (const double point : points) {
      const double y = member.continuous() ? point : std::floor(point);
      const Tail tail = distribution::tail_of(member.component(), y);
      for (const Side side : {Side::lower, Side::upper}) {
        // Beyond a few hundred standard deviations even a long double underflows.
        const long double exact =
            std::fabs(y - mean) < 200 * spread || mean < 100 || GetParam().power_tail != PowerTail::none
                ? member.reference(side, y)
                : 0;
        if (exact > 1e-4000L) {
          const auto log_exact = static_cast<double>(std::log(exact));
          EXPECT_NEAR(tail.log_probability(side), log_exact, 1e-12 * (1 - log_exact))
              << describe(member) << " at " << y;
          EXPECT_NEAR(tail.probability(side), exact, 1e-12 * (1 - log_exact) * exact + 1e-300)
              << describe(member) << " at " << y;
        }
      }
    }
  }
}

TEST_P(DistributionTest, HeightsAreTheSlopesOfTheCdfAndPeakAtTheMode) {
  for (const Member& member : members_of(GetParam().name)) {
    const auto [mean, spread] = member.bulk();
    const auto height = [&](double y) { return distribution::height_of(member.component(), y); };
    const double width = GetParam().support == Support::unit ? std::fmin(spread, (1 - mean) / 2) : spread;
    const double y = member.continuous() ? mean + 0.7 * width : std::floor(mean);
    const double step = member.continuous() ? 1e-4 * width : 1;
    const double low = member.continuous() ? y - step : y - 1;
    const double high = member.continuous() ? y + step : y;
    const auto mass = static_cast<double>(member.reference(Side::upper, low) - member.reference(Side::upper, high));
    EXPECT_NEAR(height(y).value * (high - low), mass, 1e-6 * mass) << describe(member);
    if (member.continuous()) {
      EXPECT_NEAR(height(y).slope * (high - low), height(high).value - height(low).value, 1e-9 * height(y).value)
          << describe(member);
    }
    const double mode = distribution::mode_of(member.component());
    for (const double other : {member.continuous() ? mode - step : std::fmax(mode - 1, 0), mode + step}) {
      EXPECT_LE(height(other).value, height(mode).value * (1 + 1e-13)) << describe(member);
    }
  }
}

TEST_P(DistributionTest, DrawsFitTheDistribution) {
  constexpr int draws = 40'000;
  Row row = 0;
  for (const Member& member : members_of(GetParam().name)) {
    RowMixture mixture({member});
    std::map<double, int> cells{{INFINITY, 0}};  // By their upper ends.
    for (const double p : {0.002, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.998}) {
      const double end = mixture(Functional::quantile, p);
      // Draws that round to an end of the support are moved inside it.
      const Support support = GetParam().support;
      const bool at_end =
          support == Support::unit ? end < 1e-300 || end > 1 - 1e-12 : support == Support::positive && end < 1e-300;
      if (!at_end && std::isfinite(end) && member.reference(Side::upper, end) > 5e-4) {
        cells[end] = 0;
      }
    }
    for (int i = 0; i < draws; ++i) {
      const double y = distribution::draw_from(member.component(), {{1, Purpose::simulation}, row++, 0});
      ASSERT_TRUE(in_support(member, y)) << describe(member) << " " << y;
      ++cells.lower_bound(y)->second;
    }
    double statistic = 0;
    long double below = 0;
    for (const auto& [end, count] : cells) {
      const long double reached = std::isinf(end) ? 1 : member.reference(Side::lower, end);
      const auto expected = static_cast<double>(draws * (reached - below));
      statistic += (count - expected) * (count - expected) / expected;
      below = reached;
    }
    const boost::math::chi_squared limit(std::fmax(static_cast<double>(cells.size()) - 1, 1));
    EXPECT_LT(statistic, quantile(complement(limit, 1e-5))) << describe(member);
  }
}

TEST_P(DistributionTest, NoParameterOrPointGivesNaN) {
  const std::vector<double> values{0, 1e-40, 0.5, 1, 1e40, INFINITY};
  Row row = 0;
  for (int corner = 0; corner < std::pow(6, GetParam().parameter_count); ++corner) {
    for (const double trials : {12.0, 1e7}) {
      const Member member{GetParam().name, {{values[corner % 6], values[corner / 6 % 6], values[corner / 36]}, trials}};
      for (const double point : {-1e140, 0.0, 1e-300, 0.5, 1.0, 7.0, 1e140}) {
        const double y = member.continuous() ? point : std::floor(point);
        const double lower = distribution::tail_of(member.component(), y).probability(Side::lower);
        EXPECT_TRUE(lower >= -1e-12 && lower <= 1 + 1e-12) << describe(member) << " at " << y << ": " << lower;
        EXPECT_GE(distribution::height_of(member.component(), member.continuous() ? y : std::fabs(y)).value, 0)
            << describe(member) << " at " << y;
      }
      EXPECT_FALSE(std::isnan(distribution::mode_of(member.component()))) << describe(member);
      EXPECT_FALSE(std::isnan(distribution::draw_from(member.component(), {{1, Purpose::simulation}, row++, 0})))
          << describe(member);
    }
  }
}

TEST(RowDraws, AreIndependentOfEachOtherAndOfTheCluster) {
  const RandomKey key{3, Purpose::simulation};
  constexpr int rows = 100'000;
  double with_cluster = 0;
  double with_response = 0;
  for (Row row = 0; row < rows; ++row) {
    const double own = RowDraws(key, row, 0)() - 0.5;
    with_cluster += own * (key.uniform(row) - 0.5);
    with_response += own * (RowDraws(key, row, 1)() - 0.5);
  }
  EXPECT_LT(std::fabs(with_cluster), 4 * std::sqrt(rows) / 12);
  EXPECT_LT(std::fabs(with_response), 4 * std::sqrt(rows) / 12);
}

}  // namespace
}  // namespace cumix::testing
