#pragma once

#include <cmath>
#include <cstdint>
#include <cumix/cumix.hpp>
#include <functional>

#include "draws.hpp"

// The five examples of the R package mixdistreg (Ruegamer and others), simulated from their formulas.

namespace mixdistreg {

struct Example {
  std::string truth;
  cumix::Data data;
  cumix::Description description;
};

/// A response from x and a standard normal error.
using Group = std::function<double(double x, double error)>;

/// 1,000 rows of each group, with x uniform on (0, 10).
inline cumix::Data simulate(const Group& first, const Group& second, std::uint64_t seed) {
  examples::Draws draws(seed);
  std::vector<double> x;
  std::vector<double> y;
  for (int row = 0; row < 2000; ++row) {
    x.push_back(draws.uniform(0, 10));
    y.push_back((row < 1000 ? first : second)(x.back(), draws.normal()));
  }
  return cumix::Data().add_numbers("x", x).add_numbers("y", y);
}

/// Throws cumix::InputError for a number other than 1 to 5.
inline Example example(int number, std::uint64_t seed = 1) {
  const std::string formula = "y ~ x + I(x^2)";
  const Group line = [](double x, double error) { return 5 * x + 3 * error; };
  const Group curve = [](double x, double error) { return 15 + 10 * x - x * x + 3 * error; };
  const Group fan = [](double x, double error) { return 5 * x + 3 * std::exp(-1 + x / 5) * error; };
  const Group zero = [](double /*x*/, double /*error*/) { return 0; };
  switch (number) {
    case 1:
    case 2:
      return {"5x + 3e, and 15 + 10x - x^2 + 3e",
              simulate(line, curve, seed),
              {.responses = {{formula, {"normal", number == 1 ? "normal" : "laplace"}}}}};
    case 3:
      return {"5x + 3 exp(-1 + x/5) e, and 40 - (x - 5)^2 + 3e",
              simulate(fan, curve, seed),
              {.responses = {{formula, {"normal"}, {"sigma ~ x"}}}}};
    case 4:
      return {"as in example 3",
              simulate(fan, curve, seed),
              {.responses = {{"y ~ x", {"normal"}, {"sigma ~ x", "mu[2] ~ deep(x)", "sigma[2] ~ deep(x)"}}},
               .networks = {"deep=64,64,32"}}};
    case 5:
      return {"5x + 3 exp(-1 + x/5) e, and zeros",
              simulate(fan, zero, seed),
              {.responses = {{formula, {"normal"}, {"sigma ~ x"}}}, .k = 1, .inflate = {0}}};
    default:
      throw cumix::InputError("the examples are numbered from 1 to 5");
  }
}

/// As the package trains its first example.
inline cumix::Options published_training() {
  return {.solver = "rmsprop",
          .epochs = 5000,
          .learning_rate = 0.01,
          .schedule = "constant",
          .patience = 100,
          .validation_split = 0.1};
}

}  // namespace mixdistreg
