#pragma once

#include <vector>

#include "host/model/likelihood.hpp"

namespace cumix {

/// Whether the M-step of some family has a formula here. That of a constant gate is then used too.
bool has_closed_form(const Problem& problem);

/// An EM step at some theta. Gradient and direction are in the frame of the problem's Manifold.
struct EmStep {
  const Vector& theta;
  const Evaluation& scoring;
  const Vector& gradient;
  const Vector& direction;        ///< By one round of scoring.
  const std::vector<bool>& free;  ///< Empty if all parameters are.
  double ridge = 0;               ///< Is added to the variances of vectors, on the user's scale.
};

/// In `next`, replaces the parameters whose M-step has a formula.
void apply_closed_forms(const Problem& problem, const EmStep& step, Vector& next);

}  // namespace cumix
