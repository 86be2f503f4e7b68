#pragma once

#include <cstdint>

#include "host/model/objective.hpp"

namespace cumix {

/// Why a continuous component does not count as one. The likelihood is unbounded there, so no size of it matters.
enum class Collapse : std::uint8_t {
  none,
  few_rows,    ///< Its posterior mass over the rows is under its own parameter count plus a half.
  no_scatter,  ///< Its residuals are all rounding error.
  zeros,       ///< Its scale shrinks without end on responses of 0.
};

/// What a scoring pass tells of the components.
struct Health {
  Collapse collapse = Collapse::none;
  /// To take from the log-likelihood when ranking maxima. Only a component with few rows and a much smaller scale than
  /// the others has one.
  double penalty = 0;
  int suspect = -1;   ///< The component that collapsed, or else has the largest penalty.
  Vector precisions;  ///< By predictor, as Information wants them.
};

/// The least that assess_health needs of a pass.
inline constexpr SumRequest health_request{Curvature::scoring, Tallies::brief, true};

/// The rows of the objective should be distinct; if they are not, few_rows is only found later, as no_scatter.
Health assess_health(const Objective& objective, const Vector& theta, const Evaluation& scoring);

/// The coefficients of one component, without the gate's and those that it shares.
int own_parameters(const Problem& problem, int component);

}  // namespace cumix
