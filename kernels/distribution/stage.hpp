#pragma once

#include <cstdint>

// What a row's whole mixture says of one response. These need iteration, so they run one row at a time, in double.

namespace cumix {

enum class Functional : std::uint8_t {
  cdf,       ///< P(Y <= y).
  residual,  ///< The normal quantile of the cdf; where it jumps, of a uniform draw between P(Y < y) and P(Y <= y).
  crps,      ///< The integral of (P(Y <= t) - [y <= t])^2 over t.
  quantile,  ///< The least t at which the cdf reaches `probability`.
  mode,      ///< Where the density is highest. A point mass is higher than any continuous density.
  draw,      ///< A random response from the component in the `cluster` line.
  slope,     ///< The weighted sum of the slopes of the components' log densities at y.
};

/// One component.
struct DistributionPart {
  int family = 0;      ///< Its index in families::Every.
  int data = 0;        ///< The slot of what it observed.
  int parameters = 0;  ///< The first line of its natural parameters, which its mean and variance follow.
  int gate = 0;        ///< The line of its mixing weight.
};

struct DistributionStage {
  Functional kind = Functional::cdf;
  int components = 0;
  int response = 0;  ///< Draws for different responses are independent.
  int cluster = 0;   ///< Lines.
  int out = 0;
  double probability = 0;
};

}  // namespace cumix
