#pragma once

#include <vector>

#include "tests/engine/problem.hpp"
#include "tests/families/cases.hpp"

// The model as a plain loop in long double, from the textbook densities, with derivatives by finite differences.

namespace cumix::testing {

using Exact = long double;
using TextbookDensity = Textbook<Exact>;

/// The inverse link.
Exact textbook_parameter(Link link, Exact eta);

/// For each coefficient, its predictor and what multiplies it in the row.
std::vector<std::pair<int, Exact>> multipliers(const Problem& problem, Row row);

std::vector<Exact> predictors(const Problem& problem, int set, Row row);

/// `eta` holds all of the row's predictors, under the layout's links.
TextbookDensity factor_density(const Problem& problem, const Factor& factor, Row row, const std::vector<Exact>& eta);

struct ReferenceRow {
  std::vector<Exact> eta;
  Exact log_density = 0;
  std::vector<Exact> gate;
  std::vector<Exact> posterior;
  Exact mean = 0;  ///< Of the first response.
  Exact variance = 0;
  int cluster = 0;
};

ReferenceRow reference_row(const Problem& problem, int set, Row row);

struct ReferenceSums {
  Exact log_likelihood = 0;
  std::vector<Exact> gradient;
  std::vector<Exact> curvature;  ///< Square, over all coefficients.
};

/// For a layout without groups or known labels. `curvature` is none, observed or outer.
ReferenceSums reference_sums(const Problem& problem, int set, Curvature curvature);

}  // namespace cumix::testing
