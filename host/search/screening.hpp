#pragma once

#include <span>
#include <vector>

#include "host/search/sample.hpp"

// Choosing a few of a lasso's many columns for a start.

namespace cumix {

/// The columns of a predictor that stand inside a lasso.
std::vector<int> lasso_columns(const Problem& problem, int predictor);

/// Up to `most` of the columns, strongest first, whose correlation with the values is at least `threshold` standard
/// errors. `values` has an entry for each of the rows. With `squares`, it is the correlation of their squares, which
/// shows a slope that differs between components even if it is zero on the whole.
std::vector<int> strongest_columns(const Sample& sample, std::span<const int> columns, std::span<const int> rows,
                                   Vector values, std::size_t most, double threshold, bool squares);

}  // namespace cumix
