#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "kernels/cpu/engine.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/training/trainer.hpp"
#include "tests/engine/problem.hpp"

namespace cumix::testing {

inline constexpr Precision both_precisions[] = {Precision::float64, Precision::float32};

inline std::vector<std::string> repeated(int count, const std::string& family) {
  return {static_cast<std::size_t>(count), family};
}

/// The first device that this build can use.
inline int test_device() { return cuda::inventory().devices.at(0).index; }

inline std::unique_ptr<Engine> on_gpu(const Problem& problem, Precision precision = Precision::float64) {
  return cuda::make_engine(problem.source, problem.recipe, precision, {test_device()});
}

/// With one thread, because ThreadSanitizer cannot see the synchronisation of code that was built without it.
inline std::unique_ptr<Engine> on_cpu(const Problem& problem) {
  return cpu::make_engine(problem.source, problem.recipe, {Precision::float64, 1});
}

inline std::vector<double> sums_of(const Engine& engine, const Problem& problem, SumRequest request = {}) {
  const std::unique_ptr<Pass> pass = engine.prepare(plan_sums(problem.layout, request));
  std::vector<double> sums(problem.coefficients.size() / problem.layout.coefficients * pass->plan().sums.size, NAN);
  pass->sum({problem.coefficients, problem.smoothing}, sums);
  return sums;
}

/// Errors are measured against the size that a sum of `terms` terms of order 1 has by chance.
inline void expect_close(const std::vector<double>& found, const std::vector<double>& expected, Precision precision,
                         Row terms, bool may_not_exist = false) {
  const double tolerance = precision == Precision::float32 ? 2e-5 : 1e-11;
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(expected[i]) && may_not_exist) {
      ASSERT_TRUE(std::isnan(found[i])) << "at " << i;
      continue;
    }
    ASSERT_NEAR(found[i], expected[i], tolerance * (std::fabs(expected[i]) + 3 * std::sqrt(terms))) << "at " << i;
  }
}

inline void expect_sums_of_cpu(const Problem& problem, Precision precision, SumRequest request = {}) {
  expect_close(sums_of(*on_gpu(problem, precision), problem, request), sums_of(*on_cpu(problem), problem, request),
               precision, problem.recipe.rows);
}

/// SGD on every coefficient.
inline TrainingRequest plain_training(const Problem& problem, Row batch_rows) {
  std::vector<int> free(problem.layout.coefficients);
  std::iota(free.begin(), free.end(), 0);
  return {.layout = problem.layout,
          .map = selection(problem.layout.coefficients, free),
          .total_weight = static_cast<double>(problem.recipe.rows),
          .batch_rows = batch_rows,
          .optimiser = {Rule::sgd}};
}

/// For tests that run on the executor and on a real GPU.
class GpuTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const cuda::Inventory inventory = cuda::inventory(); inventory.devices.empty()) {
      GTEST_SKIP() << inventory.why_none;
    }
  }
};

}  // namespace cumix::testing
