#pragma once

#include <vector>

#include "host/model/parameters.hpp"

namespace cumix {

/// A model to be fitted to one data set: all that solvers need to know besides the sums of a pass.
class Problem {
 public:
  Problem(Structure structure, Scaling scaling, const ColumnSums& sums, Precision precision);

  const Structure structure;
  const Scaling scaling;
  const Layout layout;
  const ParameterMap map;
  const Precision precision;

  [[nodiscard]] int components() const { return structure.components; }

  /// The rounding error of the engine's arithmetic.
  [[nodiscard]] double epsilon() const { return precision == Precision::float32 ? 6e-8 : 1.1e-16; }

  /// The mean over the rows of x x', for a block's intercept and standardised columns.
  [[nodiscard]] const Matrix& gram(int block) const { return grams_[block]; }

  /// Whether a predictor is in the units of its response. All others have no unit, and a step of 1 is a large one.
  [[nodiscard]] bool has_units(int predictor) const {
    return structure.parameter(structure.roles[predictor]).link == Link::identity;
  }

  /// The root mean square over the rows of a predictor with these coefficients, which are all of the engine's.
  [[nodiscard]] double size_of(int predictor, std::span<const double> coefficients) const;

  /// Whether some family has a kink.
  [[nodiscard]] bool kinked() const;

  /// Whether the two components could change places without changing the model.
  [[nodiscard]] bool interchangeable(int a, int b) const;

  /// The free parameters whose engine coefficients are closest to these. Logits may have any baseline.
  [[nodiscard]] Vector project(Vector coefficients) const;

  /// Theta with its components renumbered: component k is what `order[k]` was, which must be interchangeable with it.
  [[nodiscard]] Vector reorder(const Vector& theta, std::span<const int> order) const;

  /// The component's predictors, without its logit.
  [[nodiscard]] std::span<const Role> roles_of(int component) const;

 private:
  std::vector<Matrix> grams_;
};

}  // namespace cumix
