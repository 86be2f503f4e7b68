#pragma once

#include <span>
#include <string>
#include <vector>

#include "cumix/summary.hpp"
#include "host/model/fitted.hpp"

namespace cumix {

/// weights' coefficients + constant = 0
struct Equation {
  Vector weights;
  double constant = 0;
};

/// Reads `mu[1]:x = mu[2]:x = 0` or `2 * mu[1]:x - mu[2]:x = 1`, with coefficients named by their labels, and gives an
/// equation for each `=`. Throws InputError.
std::vector<Equation> parse_equations(const std::string& text, std::span<const Coefficient> coefficients);

/// The Wald test that all the hypotheses hold. Equations that follow from others add no degree of freedom.
WaldTest wald_test(const Fitted& fitted, std::span<const std::string> hypotheses);

}  // namespace cumix
