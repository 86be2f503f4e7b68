#pragma once

#include <cstdint>

#include "host/model/likelihood.hpp"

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
  int suspect = -1;         ///< The component that collapsed, or else has the largest penalty.
  double suspect_rows = 0;  ///< The distinct rows of one that collapsed.
  Vector precisions;        ///< By predictor, as Information wants them.
  Vector weights;           ///< By predictor: the sum of its M-step weights.
  Vector mass;              ///< By component: the sum of its weighted posteriors.
};

/// Kinks are rounded off by this much, in units of the scale, until an ascent is finished.
inline constexpr double search_smoothing = 0.03;

/// The least that assess_health needs of a pass.
inline constexpr SumRequest health_request{Curvature::scoring, Tallies::brief, true};

/// The rows of the objective should be distinct; if they are not, few_rows is only found later, as no_scatter.
Health assess_health(const Likelihood& objective, const Vector& theta, const Evaluation& scoring);

/// The same, with a pass of its own.
Health health_at(Likelihood& data, const Vector& theta);

/// Whether the entropy penalty has taken all the rows of a component. It then stays as it is, and cannot collapse.
bool is_emptied(const Problem& problem, const Evaluation& scoring, int component);

/// The coefficients of one component, without the gate's and those that it shares, as Problem::width counts them. Of a
/// long vector's, only some count.
int own_parameters(const Problem& problem, int component, std::span<const double> theta = {});

}  // namespace cumix
