#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace examples {

/// The standard library's distributions are not used, because they differ between libraries.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : bits_(seed) {}

  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * ((static_cast<double>(bits_() >> 12) + 0.5) * 0x1p-52);
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace examples
