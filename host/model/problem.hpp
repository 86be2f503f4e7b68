#pragma once

#include <vector>

#include "host/model/parameters.hpp"

namespace cumix {

/// A model to be fitted to one data set: all that solvers need to know besides the sums of a pass.
class Problem {
 public:
  Problem(Structure structure, Scaling scaling, Storage storage, const ColumnSums& sums, Precision precision);

  const Structure structure;
  const Scaling scaling;
  const Storage storage;
  const Layout layout;
  const ParameterMap map;
  const Precision precision;

  /// With the point masses, and without them.
  [[nodiscard]] int components() const { return structure.components; }
  [[nodiscard]] int k() const { return structure.k(); }

  /// The rounding error of the engine's arithmetic.
  [[nodiscard]] double epsilon() const { return precision == Precision::float32 ? 6e-8 : 1.1e-16; }

  /// The mean over the rows of x x', for a block's intercept and standardised columns.
  [[nodiscard]] const Matrix& gram(int block) const { return grams_[block]; }

  /// Whether a predictor has units, which follow from those of its response. All others have no unit, and a step of 1
  /// is a large one.
  [[nodiscard]] bool has_units(int predictor) const {
    const Link link = structure.parameter(structure.roles[predictor]).link;
    return link != Link::log && !is_for_probabilities(link);
  }

  /// The root mean square over the rows of a predictor with these coefficients, which are all of the engine's.
  [[nodiscard]] double size_of(int predictor, std::span<const double> coefficients) const;

  /// Whether some family has a kink.
  [[nodiscard]] bool kinked() const;

  /// Whether the two components could change places without changing the model.
  [[nodiscard]] bool interchangeable(int a, int b) const;

  /// The free parameters whose engine coefficients are closest to these. Logits may have any baseline.
  [[nodiscard]] Vector project(Vector coefficients) const;

  /// A theta of this problem made from one of another, or of this one: component k is what `order[k]` was there, and
  /// must have the same families. A predictor with other columns keeps only its intercept.
  [[nodiscard]] Vector adopt(const Problem& from, const Vector& theta, std::span<const int> order) const;

  /// Whether every logit but the baseline has the same terms, and none is shared.
  [[nodiscard]] bool uniform_gate() const;

  [[nodiscard]] int first_predictor(int component) const {
    return static_cast<int>(roles_of(component).data() - structure.roles.data());
  }

  /// The component's predictors, without its logit.
  [[nodiscard]] std::span<const Role> roles_of(int component) const;

 private:
  [[nodiscard]] bool can_be_baseline(int component) const;

  std::vector<Matrix> grams_;
};

}  // namespace cumix
