// Every family far into its tails and at extreme parameters, against its textbook form in 80 digits.

#include <gtest/gtest.h>

#include <boost/multiprecision/cpp_bin_float.hpp>

#include "tests/engine/problem.hpp"
#include "tests/families/cases.hpp"
#include "tests/families/lanes.hpp"

namespace cumix::testing {
namespace {

using Long = boost::multiprecision::number<boost::multiprecision::cpp_bin_float<80>, boost::multiprecision::et_off>;

std::vector<Point> responses_in(Support support) {
  switch (support) {
    case Support::real:
      return {{-37}, {0}, {0.75}, {6}, {1e12}};
    case Support::nonnegative:
      return {{0}, {1e-30}, {0.37}, {1}, {4}, {300}, {1e12}, {1e40}};
    case Support::positive:
      return {{1e-20}, {1e-6}, {0.37}, {1}, {1.001}, {4}, {300}, {1e12}};
    case Support::unit:
      return {{1e-60}, {2e-9}, {0.05}, {0.5}, {0.501}, {0.97}, {1 - 2e-9}};
    case Support::count:
      return {{0}, {1}, {7}, {55}, {1e6}};
    case Support::binary:
      return {{0}, {1}};
    case Support::successes:
      break;
  }
  return {{0, 0}, {1, 1}, {0, 12}, {5, 12}, {12, 12}, {980, 1000}, {2, 1e6}, {500300, 1e6}};
}

std::vector<Point> grid_of(const FamilyTraits& traits) {
  const std::vector<double> values[] = {
      {-20, -12.75, -3, 0, 4, 20}, {-12, -2, 0.25, 2.75, 14, 30}, {-12, 0.25, 2.75, 3, 14, 30}};
  std::vector<Point> points = responses_in(traits.support);
  for (int j = 0; j < traits.parameter_count; ++j) {
    for (Point point : std::exchange(points, {})) {
      for (const double eta : values[j]) {
        point.eta[j] = eta;
        points.push_back(point);
      }
    }
  }
  return points;
}

std::string describe(const Lane& lane, const Point& point) {
  return lane.name +
         ::testing::PrintToString(std::tuple(point.y, point.trials, point.eta[0], point.eta[1], point.eta[2]));
}

/// Derivatives are forward differences.
struct Exact {
  Exact(const FamilyTraits& traits, const Point& point) {
    const Long step = 1e-25;
    const auto at = [&](int i, int j) {
      Long eta[max_law_parameters];
      for (int k = 0; k < max_law_parameters; ++k) {
        eta[k] = point.eta[k] + ((k == i) + (k == j)) * step;
      }
      return textbook_density<Long>(traits, point.y, point.trials, eta, 0);
    };
    const Textbook<Long> centre = at(-1, -1);
    log_density = static_cast<double>(centre.log_density);
    moments = {static_cast<double>(centre.mean), static_cast<double>(centre.variance)};
    Long rise[max_law_parameters];
    for (int i = 0; i < traits.parameter_count; ++i) {
      rise[i] = at(i, -1).log_density - centre.log_density;
      score[i] = static_cast<double>(rise[i] / step);
      for (int j = 0; j <= i; ++j) {
        second[i][j] = second[j][i] =
            static_cast<double>((at(i, j).log_density - centre.log_density - rise[i] - rise[j]) / step / step);
      }
    }
  }

  double log_density = 0;
  double score[max_law_parameters] = {};
  double second[max_law_parameters][max_law_parameters] = {};
  Moments<double> moments{};
};

/// A result may be what exact arithmetic gives for inputs that are off by a few roundings, and as many on top.
void expect_density(const Family& family, const Lane& lane, const Point& point, const Exact& exact) {
  const int count = family.traits.parameter_count;
  const Written found = lane.run(FactorWork::scoring, point);
  if (!(exact.log_density > (lane.single ? -1e30 : -1e290))) {
    EXPECT_LT(found.log_density, lane.single ? -1e29 : -1e289) << describe(lane, point);
    return;
  }
  const double rounding = 16 * lane.epsilon();
  const double magnitude =
      1 + (point.y > 0 && family.traits.support != Support::real ? std::fabs(std::log(point.y)) : 0);
  double moved[max_law_parameters] = {};
  double sizes = magnitude;
  for (int j = 0; j < count; ++j) {
    moved[j] = rounding * ((j == 0 ? magnitude : 1) + std::fabs(point.eta[j]));
    sizes += std::fabs(point.eta[j]);
  }
  double first_order = 0;
  double second_order = 0;
  double score_moved[max_law_parameters] = {};
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < count; ++j) {
      score_moved[i] += std::fabs(exact.second[i][j]) * moved[j];
    }
    first_order += std::fabs(exact.score[i]) * moved[i];
    second_order += score_moved[i] * moved[i];
  }
  EXPECT_NEAR(found.log_density, exact.log_density,
              rounding * (sizes + std::fabs(exact.log_density)) + first_order + second_order)
      << describe(lane, point);
  const Written curved = lane.run(FactorWork::second, point);
  for (int j = 0; j < count && !(family.traits.kinked && point.y == point.eta[0]); ++j) {
    EXPECT_NEAR(found.score[j], exact.score[j],
                rounding * (sizes + std::fabs(exact.score[j])) + score_moved[j] + first_order + second_order)
        << j << " " << describe(lane, point);
    EXPECT_TRUE(found.extra[j] >= 0 && found.extra[j] < INFINITY) << j << " " << describe(lane, point);
    for (int i = 0; i <= j && exact.log_density > -1e15; ++i) {
      const double scale = std::sqrt((1 + std::fabs(exact.second[i][i])) * (1 + std::fabs(exact.second[j][j])));
      EXPECT_NEAR(curved.extra[triangle_index(i, j)], exact.second[i][j],
                  std::sqrt(lane.epsilon()) * (scale + std::fabs(exact.second[i][j])) +
                      4 * (score_moved[i] + score_moved[j]) + rounding * std::fabs(exact.score[0]))
          << i << j << " " << describe(lane, point);
    }
  }
}

/// Predictions are made in double.
void expect_moments(const Family& family, const Lane& lane, const Point& point, const Exact& exact) {
  const Written written = lane.run(FactorWork::moments, point);
  const double* found = written.extra + family.traits.parameter_count;
  // A probability near 1 leaves its complement fewer digits.
  const bool of_probability = family.traits.parameters[0].link == Link::logit;
  const double allowed = 1e-11 + (of_probability ? 1e-15 * std::exp(point.eta[0]) : 0);
  for (const auto& [value, expected] : {std::pair(found[0], exact.moments.mean), {found[1], exact.moments.variance}}) {
    if (std::isfinite(expected)) {
      EXPECT_NEAR(value, expected, allowed * std::fabs(expected)) << describe(lane, point);
    } else if (std::isinf(expected) || family.traits.power_tail != PowerTail::none) {
      EXPECT_TRUE(std::isinf(expected) ? value == expected : std::isnan(value)) << describe(lane, point);
    }
  }
}

class ExtremesTest : public ::testing::TestWithParam<Family> {};
INSTANTIATE_TEST_SUITE_P(Builtin, ExtremesTest,
                         ::testing::ValuesIn(builtin_families().begin(), builtin_families().end()),
                         [](const auto& info) { return info.param.traits.name; });

TEST_P(ExtremesTest, EveryLaneIsAsExactAsItsInputs) {
  const std::vector<Lane> lanes = lanes_of(GetParam());
  for (const Point& point : grid_of(GetParam().traits)) {
    const Exact exact(GetParam().traits, point);
    for (const Lane& lane : lanes) {
      expect_density(GetParam(), lane, point, exact);
      if (!lane.single) {
        expect_moments(GetParam(), lane, point, exact);
      }
    }
  }
}

TEST(Limits, AShapeThatOverflowsGivesTheLimitingFamily) {
  for (const auto& [name, limit] :
       {std::pair("student_t", "normal"), {"pareto", "exponential"}, {"beta_binomial", "binomial"}}) {
    const int last = family_named(name).traits.parameter_count - 1;
    for (const Lane& lane : lanes_of(family_named(name))) {
      for (const double log_shape : {42.0, 100.0, 1e4}) {
        Point point{5, 12, {0.5, 0.25}};
        const Exact exact(family_named(limit).traits, point);
        point.eta[last] = log_shape;
        const Written found = lane.run(FactorWork::second, point);
        const double allowed = 2000 * lane.epsilon();
        EXPECT_NEAR(found.log_density, exact.log_density, allowed) << name << describe(lane, point);
        for (int j = 0; j <= last; ++j) {
          EXPECT_NEAR(found.score[j], exact.score[j], allowed) << name << describe(lane, point);
          EXPECT_NEAR(found.extra[triangle_index(j, j)], exact.second[j][j], allowed) << name << describe(lane, point);
        }
      }
    }
  }
}

TEST(Limits, TheScoreOfLargeDegreesOfFreedomKeepsItsDigits) {
  const Family& family = family_named("student_t");
  for (const double log_df : {3.0, 8.0, 16.0, 35.0}) {
    const Point point{0.75, 1, {0, 0, log_df}};
    const double exact = Exact(family.traits, point).score[2];
    for (const Lane& lane : lanes_of(family)) {
      EXPECT_NEAR(lane.run(FactorWork::score, point).score[2], exact, 100 * lane.epsilon() * exact)
          << describe(lane, point);
    }
  }
}

}  // namespace
}  // namespace cumix::testing
