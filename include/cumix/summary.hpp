#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cumix {

struct Coefficient {
  int component = 0;      ///< From 1.
  std::string response;   ///< `gate` for the mixing weights.
  std::string parameter;  ///< `logit` for the mixing weights.
  std::string term;
  double estimate = 0;              ///< On the link scale.
  std::optional<double> std_error;  ///< None where the data do not determine the coefficient.
};

/// How the search went.
struct SearchReport {
  std::string solver;
  std::string stop_reason;
  int iterations = 0;  ///< Of the start that won.
  int starts = 0;
  int starts_finished = 0;   ///< Those run to the end; the rest lost the race or collapsed.
  int starts_at_best = 0;    ///< Those that reached the best value. 0 if only a split-and-merge move did.
  int starts_collapsed = 0;  ///< Those in which a component shrank onto too few rows.
  int moves = 0;             ///< Split-and-merge moves tried.
};

/// What a fit found. Vectors of k numbers are by component.
struct Summary {
  std::int64_t n = 0;             ///< Rows fitted.
  std::int64_t dropped_rows = 0;  ///< Rows left out for a missing value.
  double total_weight = 0;        ///< The n of BIC.
  int k = 0;
  double df = 0;
  double loglik = 0;  ///< With all constants.
  double aic = 0;
  double bic = 0;
  double icl = 0;
  bool converged = false;
  std::string device;
  std::string precision;
  std::vector<double> mixing_weights;  ///< Means over the rows.
  std::vector<double> cluster_sizes;   ///< Rows, times their weights, by largest posterior.
  std::vector<std::string> warnings;
  std::vector<Coefficient> coefficients;
  SearchReport search;
};

}  // namespace cumix
