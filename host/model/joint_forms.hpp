#pragma once

#include <span>

#include "host/model/ellipse.hpp"

// Between one component's parameters of a Joint and its Form: there before a pass, and back after it.

namespace cumix {

Profile profile_of(const Joint& joint);

/// Writes the form's constants, which start at zero, and the values of its profile's predictors after the first.
void write_form(const ModelLayout& layout, const Joint& joint, int component, std::span<const double> coefficients,
                std::span<double> constants, std::span<double> profile);

/// What a pass summed for one member of a form.
struct FormSums {
  std::span<const double> profile;  ///< The gradient by its predictors.
  std::span<const double> moments;
  double epsilon = 0;  ///< The rounding error of the pass.
};

/// Adds the gradient by the component's coefficients, and the M-step weights by predictor. Those of means that move are
/// in the engine's sums already, and lack only what MeanFactors has.
void read_form(const ModelLayout& layout, const Joint& joint, int component, std::span<const double> coefficients,
               const FormSums& sums, std::span<double> gradient, std::span<double> weights);

/// For means that move: the gradient is -precision Sigma^-1 times the engine's, taken across the columns.
struct MeanFactors {
  MeanFactors(const ModelLayout& layout, const Joint& joint, int component, std::span<const double> coefficients);

  /// Turns entry(j), a sum over what an engine writes for mean j, into the same sum over the derivatives by it. The map
  /// is symmetric.
  template <class Entry>
  void combine(Entry entry) const {
    Vector across(ellipse.members.dimension);
    for (int j = 0; j < across.size(); ++j) {
      across[j] = -precision * entry(j);
    }
    ellipse.solve(across);
    for (int j = 0; j < across.size(); ++j) {
      entry(j) = across[j];
    }
  }

  Ellipse ellipse;
  double precision;  ///< Twice what the form multiplies the squared distance by.
};

/// A vector's constant first parameters, on their natural scale: probabilities that add up to 1 for a multinomial, and
/// a unit vector for a direction.
Vector natural_locations(const ModelLayout& layout, VectorKind kind, Members members,
                         std::span<const double> coefficients);

}  // namespace cumix
