#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/families/family.hpp"

// What the tests know of each built-in family, independently of its header. The table is in cases.cpp.

namespace cumix::testing {

template <class Real>
struct Textbook {
  Real log_density;
  Real mean;  ///< NaN if it does not exist.
  Real variance;
};

/// As a textbook writes it, with no care for cancellation or overflow. Real is long double, or a number of 80 digits.
template <class Real>
Textbook<Real> textbook_density(const FamilyTraits& family, Real y, Real trials, const Real* eta, Real smoothing);

/// The distribution function from Boost.Math, or from its definition in enough digits.
long double known_tail(const FamilyTraits& family, const Law& law, Side side, long double y);

/// Parameters to test a family at.
struct TestValues {
  /// On the natural scale; every combination is taken. The last are also the trials.
  std::vector<double> firsts;
  std::vector<double> seconds;
  std::vector<double> thirds;
  /// For each parameter, the intercepts of two components that are well apart.
  std::vector<std::pair<double, double>> intercepts;
};

/// Throws if the table lacks the family.
const TestValues& test_values(std::string_view family);

}  // namespace cumix::testing
