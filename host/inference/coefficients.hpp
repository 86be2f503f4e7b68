#pragma once

#include <span>
#include <string>
#include <vector>

#include <map>
#include <tuple>
#include "cumix/summary.hpp"
#include "host/model/problem.hpp"

namespace cumix {

/// One for each free parameter that is not a network's, with its estimate from the user's coefficients, and no error
/// yet.
std::vector<Coefficient> list_coefficients(const Problem& problem, std::span<const double> values);

std::vector<NetworkFit> list_networks(const Problem& problem);

/// The values that list_coefficients takes for its estimates, and then those of the networks.
Vector reported_values(const Problem& problem, std::span<const double> values);

/// The user's coefficients, in the Layout's order, with the estimates of those in the list that have the same
/// component, response, parameter and term. All others are 0, unless they are shared with one of those.
Vector match_coefficients(const Problem& problem, std::span<const Coefficient> list);

/// Whether a lasso has chosen it or left it out, after which the information says little of its error.
inline bool is_selected(const Coefficient& coefficient) { return coefficient.penalty.ends_with("lasso"); }

inline bool is_frozen(const Problem& problem, std::size_t parameter) {
  return !problem.movable().empty() && !problem.movable()[parameter];
}

/// Of a reported coefficient, in the frame of the problem's Manifold.
Vector coefficient_gradient(const Problem& problem, const Vector& theta, int parameter);

/// From the user's coefficients. Throws InputError if they describe no distribution.
std::vector<Ellipsoid> list_ellipsoids(const Problem& problem, std::span<const double> values);

/// The part of its label before the term, such as `mu[2]`.
inline std::string predictor_label(const Coefficient& coefficient) {
  return coefficient.label.substr(0, coefficient.label.size() - coefficient.term.size() - 1);
}

/// Gives a coefficient its standard error, and the test and interval that follow from a normal distribution.
void set_error(Coefficient& coefficient, double std_error, double level);

/// Component, response, parameter and term. A correlation has one key for both orders of its columns.
using CoefficientKey = std::tuple<int, std::string, std::string, std::string>;

std::map<CoefficientKey, const Coefficient*> by_key(std::span<const Coefficient> list);

}  // namespace cumix
