#pragma once

#include <vector>

#include "host/model/parameters.hpp"

namespace cumix {

/// A penalised term of one predictor, or of all that share it, in terms of the free parameters.
struct Penalty {
  const PenalisedTerm* term = nullptr;
  std::vector<int> predictors;
  std::vector<int> parameters;           ///< By the term's coefficients.
  std::vector<std::vector<int>> groups;  ///< Of a lasso: parameters.
  std::vector<Matrix> matrices;          ///< Of a smooth: R'R for each axis. Other quadratic ones have the identity.
  std::vector<Vector> null_space;        ///< Of a smooth: an orthonormal basis of what no matrix sees.
  double unit = 1;                       ///< What the user's penalty sees, for a parameter of 1.
  /// Of a term in a symmetric gate: its penalties in all the logits, and (K - 1) / K, the share of their parameters
  /// that the likelihood sees.
  std::vector<int> siblings;
  double share = 1;

  [[nodiscard]] std::size_t strengths() const { return std::max<std::size_t>(matrices.size(), 1); }
  /// Whether the fit has to find its strength, which it does for a given df too.
  [[nodiscard]] bool automatic() const { return term->lambda.empty(); }
  [[nodiscard]] bool is_kernel() const { return term->kind == PenalisedTerm::Kind::kernel; }
  /// Whether that is by a path; else it is by Fellner and Schall's rule.
  [[nodiscard]] bool on_path() const { return automatic() && term->kind >= PenalisedTerm::Kind::ridge; }
};

std::vector<Penalty> find_penalties(const Structure& structure, const Layout& layout, const ParameterMap& map);

/// How strong one Penalty is, on the scale of the total log-likelihood and the free parameters.
struct Strength {
  Vector values;  ///< One for each matrix.
  /// If so, the values are multiplied by the information in the predictor's intercept, or for a lasso by its root. The
  /// penalty then keeps its effect whatever the component's size and scale, and cannot fade as the scale shrinks.
  bool relative = false;
  double df = 0;  ///< The effective degrees of freedom, as last estimated. Those of a lasso's zeros are not among them.
  double window = 0;   ///< Of a kernel term, whose `values` are 0: its size, as in a Window.
  Vector errors = {};  ///< Likewise: the standard error at each point of its grid, as a parameter.
};

struct Strengths {
  std::vector<Strength> of;  ///< By Penalty.
  /// Empty, or by parameter: a linear term of the objective, which makes up for the rows that random effects absorb.
  Vector tilt;
};

}  // namespace cumix
