#pragma once

#include <vector>

#include "host/model/structure.hpp"

// A Structure in an engine's terms.

namespace cumix {

/// An engine stores (x - centre) / scale.
struct Standardisation {
  double centre = 0;
  double scale = 1;
};

struct Scaling {
  std::vector<Standardisation> columns;
  std::vector<Standardisation> responses;  ///< Other than 0 and 1 only if all its families are location-scale.

  /// Leaves everything on the user's scale.
  static Scaling none(const Design& design) {
    return {std::vector<Standardisation>(design.columns.size()), std::vector<Standardisation>(design.responses.size())};
  }
};

/// Columns go to mean 0 and variance 1. Responses go by their median and median absolute deviation, so that one wild
/// value does not cost the others their digits.
Scaling choose_scaling(const Structure& structure, const ColumnSums& sums, const Scanner& scanner);

/// A predictor's columns are those of its terms, and then its offset.
Layout make_layout(const Structure& structure);

/// All of the recipe but which rows to keep.
RowRecipe make_recipe(const Structure& structure, const Scaling& scaling);

/// Throws an InputError that names the first row whose response a family cannot describe.
void check_responses(const Structure& structure, const Scanner& scanner, const Table& table);

}  // namespace cumix
