#pragma once

#include <optional>
#include <vector>

#include "host/model/likelihood.hpp"
#include "host/solvers/kernel_smoother.hpp"

namespace cumix {

/// A kernel term as a backfit meets it: one penalty, or those of all the logits of a symmetric gate.
struct Curve {
  std::vector<int> penalties;
  /// Whether its level is the estimate of its predictors' intercept. Otherwise it is only centred.
  bool sets_level = false;
  std::vector<std::optional<int>> intercepts;  ///< If so, by penalty: that parameter. A baseline logit has none.
  int phase = 0;                               ///< Curves of one phase have no predictor in common.
};

std::vector<Curve> find_curves(const Problem& problem);

/// Those of one kernel term at the theta of a scoring pass. Rows count in units of `unit` weight.
Bins read_bins(const Problem& problem, const Penalty& penalty, const Vector& theta, const Evaluation& scoring,
               double unit);

/// What a variance that the bins' weights give is multiplied by, for what the rows' unknown components and the other
/// columns of a vector take away. `shares` is as from observed_shares.
double variance_factor(const Problem& problem, const Penalty& penalty, const Vector& theta, const Vector& shares);

/// A kernel term's values at the points of its grid.
Vector values_of(const Penalty& penalty, const Vector& theta);

/// The weights that give the mean of such values over the rows.
Vector centring_of(const Penalty& penalty);

}  // namespace cumix
