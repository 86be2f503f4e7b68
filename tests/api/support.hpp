#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numbers>
#include <string>
#include <string_view>
#include <vector>

#include "cumix/cumix.hpp"
#include "kernels/math/random.hpp"
#include "tests/refusal.hpp"

namespace cumix::testing {

inline Data data_set(const std::string& name) {
  const bool example = name == "patent" || name == "npreg" || name == "nmes1988" || name == "iris";
  return Data::from_csv(std::string(CUMIX_SOURCE_DIR) + (example ? "/examples/data/" : "/tests/data/") + name + ".csv");
}

inline Description model_of(const std::string& formula, int k, std::vector<std::string> families = {"normal"},
                            std::vector<std::string> params = {}) {
  return {.responses = {{formula, std::move(families), std::move(params)}}, .k = k};
}

inline const Coefficient& coefficient(const Model& model, int component, std::string_view parameter,
                                      std::string_view term) {
  for (const Coefficient& entry : model.summary().coefficients) {
    if (entry.component == component && entry.parameter == parameter && entry.term == term) {
      return entry;
    }
  }
  throw std::out_of_range(std::string(term));
}

/// Seeded draws that are the same with every standard library.
class Simulator {
 public:
  explicit Simulator(std::uint64_t seed = 1) : key_{seed, Purpose::move, 999} {}

  double uniform() { return key_.uniform(next_++); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  std::vector<double> normals(int count) {
    return column(count, [&](int /*row*/) { return normal(); });
  }

  static std::vector<double> column(int count, const std::function<double(int)>& value) {
    std::vector<double> values(count);
    for (int row = 0; row < count; ++row) {
      values[row] = value(row);
    }
    return values;
  }

 private:
  RandomKey key_;
  std::uint64_t next_ = 0;
};

/// y = 1 + 2x + e / 2 with probability logistic(0.8 + w), and otherwise -2 - x + e.
struct TwoLines {
  explicit TwoLines(int rows, std::uint64_t seed = 1) {
    Simulator draws(seed);
    x = draws.normals(rows);
    w = draws.normals(rows);
    y = Simulator::column(rows, [&](int i) {
      const bool first = draws.uniform() < 1 / (1 + std::exp(-0.8 - w[i]));
      return first ? 1 + 2 * x[i] + 0.5 * draws.normal() : -2 - x[i] + draws.normal();
    });
  }

  [[nodiscard]] Data data() const { return Data().add_numbers("y", y).add_numbers("x", x).add_numbers("w", w); }

  std::vector<double> x;
  std::vector<double> w;
  std::vector<double> y;
};

}  // namespace cumix::testing
