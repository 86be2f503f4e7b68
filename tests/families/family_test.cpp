// The common test of a family. Its values are the rows of tests/data/densities.csv that carry its name, and some of
// its textbook density.

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include "kernels/cpu/engine.hpp"
#include "kernels/families/list.hpp"
#include "kernels/math/dual.hpp"
#include "tests/engine/problem.hpp"
#include "tests/families/cases.hpp"

namespace cumix::testing {
namespace {

struct Point {
  double y = 0;
  double trials = 1;
  double eta[max_law_parameters] = {};
  double log_density = 0;
};

std::vector<Point> textbook_points(const FamilyTraits& traits) {
  const RandomKey key{5};
  std::vector<Point> points(20);
  for (int i = 0; i < std::ssize(points); ++i) {
    Point& point = points[i];
    point.trials = traits.support == Support::successes ? 8 : 1;
    const double share = key.uniform(4 * i);
    point.y = traits.support == Support::unit     ? share
              : traits.continuous()               ? 3 * share
              : traits.support == Support::binary ? i % 2
                                                  : i % 9;
    long double eta[max_law_parameters] = {};
    for (int j = 0; j < traits.parameter_count; ++j) {
      eta[j] = point.eta[j] = 2 * key.uniform(4 * i + j + 1) - 1;
    }
    point.log_density =
        static_cast<double>(textbook_density<long double>(traits, point.y, point.trials, eta, 0).log_density);
  }
  return points;
}

std::vector<Point> points_of(const FamilyTraits& traits) {
  std::ifstream file(CUMIX_SOURCE_DIR "/tests/data/densities.csv");
  std::vector<Point> points = textbook_points(traits);
  for (std::string line; std::getline(file, line);) {
    std::istringstream cells(line);
    std::string cell;
    const auto next = [&] { return std::getline(cells, cell, ',') ? std::strtod(cell.c_str(), nullptr) : NAN; };
    if (std::getline(cells, cell, ',') && cell == traits.name) {
      Point& point = points.emplace_back(Point{next(), 1, {next(), next(), next()}, next()});
      point.trials = traits.support == Support::successes ? point.eta[traits.parameter_count] : 1;
    }
  }
  return points;
}

template <class F, class V>
auto density_at(const Point& point, const V* eta) {
  double observed[max_law_data];
  F::observe(point.y, point.trials, observed);
  V data[max_law_data];
  for (int j = 0; j < F::traits.data_count; ++j) {
    data[j] = V(observed[j]);
  }
  return F::density(data, eta[0], F::prepare(eta, V(0)));
}

TEST(Densities, TheFileOfValuesIsRead) { EXPECT_GE(points_of(families::Normal::traits).size(), 40); }

template <class F>
class FamilyTest : public ::testing::Test {
 protected:
  // The file may lack a family, but must not lose part of one.
  void SetUp() override { ASSERT_TRUE(points_.size() == 20 || points_.size() >= 40) << points_.size(); }
  std::vector<Point> points_ = points_of(F::traits);
};

template <class... Families>
::testing::Types<Families...> as_types(families::List<Families...> /*list*/);
TYPED_TEST_SUITE(FamilyTest, decltype(as_types(families::Builtin{})));

TYPED_TEST(FamilyTest, MatchesReferenceValuesInPlainNumbers) {
  for (const Point& point : this->points_) {
    EXPECT_NEAR((density_at<TypeParam>(point, point.eta).log_density), point.log_density,
                1e-9 * std::fmax(1, std::fabs(point.log_density)))
        << "y = " << point.y << ", eta = " << point.eta[0];
  }
}

TYPED_TEST(FamilyTest, MatchesReferenceValuesInEveryInstructionSet) {
  const Family& family = family_named(TypeParam::traits.name);
  Layout layout{.components = 1, .factors = {{&family}}};
  for (int j = 0; j <= family.traits.parameter_count; ++j) {
    layout.add_predictor({});
  }
  for (int number = 0; number < cpu::instruction_set_count; ++number) {
    const auto set = static_cast<cpu::InstructionSet>(number);
    for (const Point& point : cpu::supported(set) ? this->points_ : std::vector<Point>()) {
      VectorSource source;
      source.columns = {{point.y}, {point.trials}};
      const auto engine = cpu::make_engine(source, {.rows = 1, .observations = {{&family, variable(0), variable(1)}}},
                                           {Precision::float64, 1, set});
      std::vector<double> coefficients(point.eta, point.eta + family.traits.parameter_count);
      coefficients.push_back(0);
      std::vector<double> sums(1 + coefficients.size());
      engine->prepare(plan_sums(layout, {}))->sum({coefficients}, sums);
      EXPECT_NEAR(sums[0], point.log_density, 1e-9 * std::fmax(1, std::fabs(point.log_density)))
          << "y = " << point.y << ", eta = " << point.eta[0];
    }
  }
}

TYPED_TEST(FamilyTest, ScoresMatchDualNumbers) {
  constexpr int parameters = TypeParam::traits.parameter_count;
  using Number = Dual<long double, parameters>;
  for (const Point& point : this->points_) {
    if (TypeParam::traits.kinked && point.y == point.eta[0]) {
      continue;
    }
    Number eta[max_law_parameters];
    for (int j = 0; j < parameters; ++j) {
      eta[j] = Number::variable(point.eta[j], j);
    }
    const Number exact = density_at<TypeParam>(point, eta).log_density;
    const auto analytic = density_at<TypeParam>(point, point.eta);
    for (int j = 0; j < parameters; ++j) {
      const auto slope = static_cast<double>(exact.slope[j]);
      // Rounding a predictor of size 30 moves the score by the information times 4e-15.
      const double rounding = std::isfinite(analytic.weight[j]) ? 1e-14 * analytic.weight[j] : 0;
      EXPECT_NEAR(analytic.score[j], slope,
                  1e-9 * std::fmax(1, std::fabs(slope)) + std::fmin(rounding, 1e-14 * point.y * point.y))
          << "parameter " << j << ", y = " << point.y << ", eta = " << point.eta[0];
      EXPECT_GE(analytic.weight[j], 0);
    }
  }
}

}  // namespace
}  // namespace cumix::testing
