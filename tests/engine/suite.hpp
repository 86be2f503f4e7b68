#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/engine/backend.hpp"
#include "tests/engine/group_reference.hpp"

namespace cumix::testing {

inline std::vector<std::string> times(int count, const std::string& family) {
  return {static_cast<std::size_t>(count), family};
}

/// The fixture of every suite*.cpp, for each back end and precision.
class EngineSuite : public ::testing::TestWithParam<std::tuple<Backend, Precision>> {
 public:
  static const Backend& backend() { return std::get<0>(GetParam()); }
  static bool single() { return std::get<1>(GetParam()) == Precision::float32; }
  static double tolerance() { return single() ? 2e-5 : 1e-10; }

  static std::unique_ptr<Engine> load(const Problem& problem) {
    std::unique_ptr<Engine> engine = backend().make_engine(problem.source, problem.recipe, std::get<1>(GetParam()));
    if (problem.group_starts.empty()) {
      return engine;
    }
    std::vector<Row> all(problem.recipe.rows);
    std::iota(all.begin(), all.end(), 0);
    return engine->gather(all, {}, problem.group_starts);
  }

  static std::vector<double> run(Pass& pass, const Problem& problem, std::span<const int> variants = {}) {
    std::vector<RandomKey> keys(problem.coefficients.size() / problem.layout.coefficients);
    for (int set = 0; set < keys.size(); ++set) {
      keys[set] = key_of_set(set);
    }
    std::vector<double> sums(keys.size() * pass.plan().sums.size, NAN);
    pass.sum({problem.coefficients, problem.smoothing, variants, keys}, sums);
    return sums;
  }

  static std::vector<double> run(const Engine& engine, const Problem& problem, SumRequest request = {}) {
    return run(*engine.prepare(plan_sums(problem.layout, request)), problem);
  }

  /// Errors are measured against the size that a sum of so many terms of order 1 has by chance.
  static void expect_sum(double found, Exact expected, Row rows, double allowed = tolerance()) {
    if (std::isnan(expected)) {
      EXPECT_TRUE(std::isnan(found)) << "a moment that does not exist is " << found;
      return;
    }
    EXPECT_NEAR(found, static_cast<double>(expected),
                allowed * (std::fabs(static_cast<double>(expected)) + 3 * std::sqrt(rows)));
  }

  /// Checks one set's log-likelihood, gradient, and observed or outer curvature.
  static void expect_sums(const PassPlan& plan, const double* sums, const ReferenceSums& expected, Row rows) {
    expect_sum(sums[0], expected.log_likelihood, rows, single() ? 1e-6 : 1e-13);
    for (int i = 0; i < plan.layout.coefficients && !HasFailure(); ++i) {
      expect_sum(sums[SumIndex::gradient + i], expected.gradient[i], rows);
    }
    if (!expected.curvature.empty()) {
      const std::vector<double> found = square_curvature(plan, sums);
      for (std::size_t i = 0; i < found.size() && !HasFailure(); ++i) {
        expect_sum(found[i], expected.curvature[i], rows, single() ? 1e-4 : 1e-6);
      }
    }
  }

  /// Checks every set against group_reference_sums.
  static void check_request(const Problem& problem, SumRequest request) {
    SCOPED_TRACE(::testing::PrintToString(std::pair(request.curvature, request.assignment)));
    const std::unique_ptr<Engine> engine = load(problem);
    const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, request));
    const std::vector<double> all = run(*pass, problem);
    const int size = pass->plan().sums.size;
    for (int set = 0; set < all.size() / size; ++set) {
      expect_sums(pass->plan(), &all[set * size], group_reference_sums(problem, set, request), problem.recipe.rows);
    }
  }

 private:
  /// Adds up the terms of all blocks.
  static std::vector<double> square_curvature(const PassPlan& plan, const double* sums) {
    const Layout& layout = plan.layout;
    const std::size_t size = layout.coefficients;
    std::vector<double> square(size * size);
    for (const CurvatureBlock& block : plan.sums.curvature) {
      const auto width = static_cast<int>(1 + layout.columns(block.b).size());
      for (int i = 0; i <= layout.columns(block.a).size(); ++i) {
        for (int j = 0; j < width; ++j) {
          const double term = sums[block.offset + (block.symmetric ? triangle_index(i, j) : i * width + j)];
          const int row = layout.predictors[block.a].first_coefficient + i;
          const int column = layout.predictors[block.b].first_coefficient + j;
          square[row * size + column] += term;
          square[column * size + row] += block.a == block.b ? 0 : term;
        }
      }
    }
    return square;
  }
};

}  // namespace cumix::testing
