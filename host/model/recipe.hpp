#pragma once

#include <vector>

#include "host/model/joint.hpp"
#include "host/model/structure.hpp"

// A Structure in an engine's terms.

namespace cumix {

inline constexpr int max_weights = 5'000'000;  ///< In all networks of a model.

/// An engine stores (x - centre) / scale.
struct Standardisation {
  double centre = 0;
  double scale = 1;
};

struct Scaling {
  std::vector<Standardisation> columns;
  std::vector<Standardisation>
      responses;  ///< Other than 0 and 1 only if all its families are location-scale, with their own links.

  /// Leaves everything on the user's scale.
  static Scaling none(const Design& design) {
    return {std::vector<Standardisation>(design.columns.size()), std::vector<Standardisation>(design.responses.size())};
  }
};

/// Columns go to mean 0 and variance 1, or to the scale that their penalty sees. Responses go by their median and
/// median absolute deviation, so that one wild value does not cost the others their digits. The scanner is to leave out
/// the rows that point masses claim.
Scaling choose_scaling(const Structure& structure, const ColumnSums& sums, const Scanner& scanner);

/// A response as one family sees it.
struct Observed {
  int response = 0;
  const Family* family = nullptr;
  int mass = -1;    ///< For a point mass: its place in Structure::inflate.
  int column = -1;  ///< For a family that takes several, which are stored one after the other.

  bool operator==(const Observed&) const = default;
};

/// What a family observes in a row that a point mass claims, if the mass may lie outside its support.
std::optional<double> stand_in_response(const FamilyTraits& family);

/// What an engine stores after the design's columns. Models with different numbers of components can share it.
struct Storage {
  /// With the observations that the structure needs, and no labels.
  explicit Storage(const Structure& structure);

  std::vector<Expression> labels;  ///< Columns of known components and of starting shares.
  int known_slot = -1;             ///< As in the Layout.
  int given_slots = -1;
  std::vector<bool> labelled;  ///< By component: whether some row is known to belong to it.
  std::vector<Observed> observations;
  double off_masses = 1;  ///< The share of the rows that are at no point mass.
};

/// A predictor's columns are those of its terms, and then its offset.
ModelLayout make_layout(const Structure& structure, const Storage& storage);
inline ModelLayout make_layout(const Structure& structure) { return make_layout(structure, Storage(structure)); }

/// The layout for predictions, which are given a cluster-weighted model's covariates.
ModelLayout given_covariates(ModelLayout layout, const Structure& structure);

/// The coefficients that one row reads, with a level counting as the several columns that it costs.
double row_coefficients(const Layout& layout);

/// A predictor's intercept, slopes and levels, in an array that has an entry for each coefficient.
template <class T>
std::span<T> all_coefficients_of(const Layout& layout, int predictor, std::span<T> all) {
  const int first = layout.predictors[predictor].first_coefficient;
  const bool last = predictor + 1 == layout.predictors.size();
  return all.subspan(first,
                     (last ? layout.first_weight() : layout.predictors[predictor + 1].first_coefficient) - first);
}

/// The trials of `cbind(successes, failures)`. For `cbind(y, n - y)` that is n, which new data can give without y.
Expression trials_of(const ResponseColumns& response);

/// All of the recipe but which rows to keep.
RowRecipe make_recipe(const Structure& structure, const Scaling& scaling, const Storage& storage);
inline RowRecipe make_recipe(const Structure& structure, const Scaling& scaling) {
  return make_recipe(structure, scaling, Storage(structure));
}

/// Throws InputError if a response has the wrong columns for a family.
void check_response_forms(const Structure& structure);

/// Throws an InputError that names the first row whose response a family cannot describe. The scanner is to leave out
/// the rows that point masses claim. If `fitting`, the message may advise another model.
void check_responses(const Structure& structure, const Scanner& scanner, const Table& table, bool fitting);

}  // namespace cumix
