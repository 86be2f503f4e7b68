#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cumix/cumix.hpp>
#include <numbers>
#include <vector>

#include <string>
#include "draws.hpp"

// Two problems from Bishop's report on mixture density networks (1994). In each, several targets give the same input,
// so the mean of the target is no solution at all.

namespace examples {

inline double wave(double t) { return t + 0.3 * std::sin(2 * std::numbers::pi * t); }

/// t is uniform on (0, 1), and x is wave(t) plus noise that is uniform on (-0.1, 0.1).
inline cumix::Data wave_rows(int rows, std::uint64_t seed) {
  Draws draws(seed);
  std::vector<double> t;
  std::vector<double> x;
  for (int row = 0; row < rows; ++row) {
    t.push_back(draws.uniform());
    x.push_back(wave(t.back()) + draws.uniform(-0.1, 0.1));
  }
  return cumix::Data().add_numbers("t", t).add_numbers("x", x);
}

inline cumix::Description wave_model() {
  return {.responses = {{"t ~ body(x)", {"normal"}, {"sigma ~ body(x)"}}},
          .k = 3,
          .gate = "~ body(x)",
          .networks = {"body=32,32"}};
}

/// Where the hand of an arm with links of 0.8 and 0.2 is.
inline std::array<double, 2> hand(double shoulder, double elbow) {
  return {0.8 * std::cos(shoulder) - 0.2 * std::cos(shoulder + elbow),
          0.8 * std::sin(shoulder) - 0.2 * std::sin(shoulder + elbow)};
}

/// Most places can be reached with the elbow up or down.
struct Arm {
  Arm(int rows, std::uint64_t seed) {
    Draws draws(seed);
    for (int row = 0; row < rows; ++row) {
      shoulder.push_back(draws.uniform(0.3, 1.2));
      elbow.push_back(draws.uniform(0.5, 1.5) * std::numbers::pi);
      const auto [across, up] = hand(shoulder.back(), elbow.back());
      x.push_back(across);
      y.push_back(up);
    }
  }

  [[nodiscard]] cumix::Data data() const {
    return cumix::Data()
        .add_numbers("shoulder", shoulder)
        .add_numbers("elbow", elbow)
        .add_numbers("x", x)
        .add_numbers("y", y);
  }

  static cumix::Description model() {
    return {
        .responses = {{"cbind(shoulder, elbow) ~ body(x, y)", {"mvnormal"}, {"sigma ~ body(x, y)"}, {}, "diagonal"}},
        .gate = "~ body(x, y)",
        .networks = {"body=64,64"}};
  }

  /// The root mean square of how far the hand ends from each place: at the mean angles, and at those of the likelier
  /// component.
  [[nodiscard]] std::array<double, 2> misses(const cumix::Model& fitted) const {
    const cumix::Predictions found = fitted.predict(data(), {"mean", "gate", "component_mean"});
    std::array<double, 2> squares{};
    for (std::size_t row = 0; row < x.size(); ++row) {
      const std::string likelier = found["gate[1]"][row] > 0.5 ? "component_mean[1]" : "component_mean[2]";
      for (const int way : {0, 1}) {
        const std::string name = way == 0 ? "mean" : likelier;
        const auto [across, up] = hand(found["shoulder." + name][row], found["elbow." + name][row]);
        squares[way] += (std::pow(across - x[row], 2) + std::pow(up - y[row], 2)) / static_cast<double>(x.size());
      }
    }
    return {std::sqrt(squares[0]), std::sqrt(squares[1])};
  }

  std::vector<double> shoulder;
  std::vector<double> elbow;
  std::vector<double> x;
  std::vector<double> y;
};

}  // namespace examples
