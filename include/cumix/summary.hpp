#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cumix {

/// All but the estimate is absent where the data do not determine the coefficient.
struct Coefficient {
  int component = 0;      ///< From 1; 0 if it is shared.
  std::string response;   ///< `gate` for the mixing weights.
  std::string parameter;  ///< `logit` for the mixing weights.
  std::string term;
  double estimate = 0;          ///< On the link scale.
  std::string label;            ///< Its name in hypotheses, such as `mu[2]:x`.
  std::vector<int> components;  ///< Those that have it, from 1.
  std::optional<double> std_error;
  std::optional<double> z;
  std::optional<double> p_value;  ///< Two-sided, for the hypothesis that it is 0.
  std::optional<double> lower;    ///< The confidence interval.
  std::optional<double> upper;
  std::string penalty;  ///< Empty, or `smooth`, `random`, `kernel`, `ridge`, `lasso` or `group_lasso`.
  std::string block;    ///< The smooth, random effect or large factor that it is one of many in; or empty.
};

/// One penalised term of one predictor, or of those that share it.
struct PenalisedFit {
  int component = 0;  ///< As in a Coefficient, like the next five.
  std::string response;
  std::string parameter;
  std::string term;
  std::string penalty;
  std::vector<int> components;
  double edf = 0;              ///< Its effective degrees of freedom.
  std::vector<double> lambda;  ///< One for each variable of a smooth.
  bool automatic = false;      ///< Its strength or its window was not given.
  int coefficients = 0;
  std::optional<double> sd;         ///< Of a random effect.
  std::optional<double> bandwidth;  ///< A kernel term has one of these two, and no `lambda`.
  std::optional<double> neighbours;
};

/// One component's `mvnormal` or `mvt` with a constant covariance, on its natural scale. For `mvt` these are of the
/// scale matrix.
struct Ellipsoid {
  int component = 0;
  std::vector<std::string> responses;
  std::vector<double> mean;  ///< Empty if it has covariates.
  std::vector<double> sd;
  std::vector<double> correlation;  ///< The whole matrix; empty if it is the identity by design.
};

/// One network of the model.
struct NetworkFit {
  std::string name;
  std::vector<std::string> inputs;
  std::vector<int> widths;
  std::string activation;
  bool bias = true;
  double dropout = 0;
  double decay = 0;
  std::int64_t weights = 0;          ///< With the biases. In an ensemble, of each member.
  std::vector<std::string> outputs;  ///< The predictors that it adds to, such as `mu[2]`.
};

/// One fit on the path that chose the strength of the lassos or the ridges.
struct PathRow {
  std::string penalty;
  double level = 0;  ///< A lasso's threshold in standard errors, or a ridge's size relative to the information.
  double df = 0;
  double loglik = 0;
  double bic = 0;
};

/// One number of components that was tried. If it had no valid fit, the numbers are NaN.
struct SelectionRow {
  int k = 0;
  int iterations = 0;
  bool converged = false;
  double df = 0;
  double loglik = 0;
  double aic = 0;
  double bic = 0;
  double icl = 0;
  std::optional<double> cv_loglik;  ///< The held-out log-likelihood, summed over the folds if there are any.
};

/// The parametric bootstrap test of k components against k + 1.
struct ComponentTest {
  double statistic = 0;  ///< Twice the gain in log-likelihood.
  double p_value = 0;
  int replicates = 0;  ///< Those that had a valid fit.
};

struct WaldTest {
  double statistic = 0;
  int df = 0;
  double p_value = 0;
};

/// One iteration of the start that won.
struct TraceEntry {
  std::int64_t rows = 0;  ///< Fewer than all on a subsample, where the log-likelihood is an estimate.
  double loglik = 0;      ///< For CEM, that of the classification.
};

/// The state after one epoch. A loss is the mean negative log-likelihood of a row, and NaN if that was not finite.
struct Epoch {
  double loss = 0;  ///< Of the training rows, with any penalty.
  std::optional<double> held_out_loss;
  double learning_rate = 0;
};

/// How mini-batch training went.
struct TrainingReport {
  std::int64_t rows = 0;
  std::int64_t held_out_rows = 0;
  std::int64_t batch_size = 0;
  std::string schedule;
  int best_epoch = 0;             ///< The one whose coefficients were kept.
  std::int64_t undone_steps = 0;  ///< Batches whose loss was not finite.
  double shortfall = 0;  ///< The log-likelihood of the training rows that a few steps of EM would still gain, or NaN.
  std::vector<Epoch> history;  ///< Entry 0 is the start.
};

/// How the search went.
struct SearchReport {
  std::string solver;
  std::string stop_reason;
  int iterations = 0;  ///< Of the start that won.
  int starts = 0;
  int starts_finished = 0;                 ///< Those run to the end; the rest lost the race or collapsed.
  int starts_at_best = 0;                  ///< Those that reached the best value. 0 if only a split-and-merge move did.
  int starts_collapsed = 0;                ///< Those in which a component shrank onto too few rows.
  int moves = 0;                           ///< Split-and-merge moves tried.
  std::optional<TrainingReport> training;  ///< For a mini-batch solver, whose iterations are epochs.
};

/// What a fit found. Vectors by component have k numbers, and then one for each point mass. A model that was not fitted
/// has n = 0, and NaN for the rest.
struct Summary {
  std::int64_t n = 0;             ///< Rows fitted.
  std::int64_t dropped_rows = 0;  ///< Rows left out for a missing value.
  double total_weight = 0;        ///< The n of BIC.
  int k = 0;
  double df = 0;      ///< Effective, where there are penalties. With a network it is NaN, like the criteria.
  double loglik = 0;  ///< With all constants, and no penalty.
  double aic = 0;
  double bic = 0;
  double icl = 0;
  bool converged = false;
  std::string device;
  std::string precision;
  std::vector<double> mixing_weights;  ///< Means over the rows, or the groups.
  std::vector<double> cluster_sizes;   ///< Rows, times their weights, by largest posterior.
  std::vector<std::string> warnings;
  std::vector<Coefficient> coefficients;
  SearchReport search;
  std::optional<std::int64_t> groups;
  /// Each cluster's size over that of the rows in which its posterior is above 1e-4: 1 if it stands apart from the
  /// others.
  std::vector<double> separation;
  std::string errors;            ///< `observed`, `sandwich` or `bootstrap`.
  double level = 0;              ///< Of the confidence intervals.
  int bootstrap_replicates = 0;  ///< Those that had a valid fit.
  std::string criterion;
  std::vector<SelectionRow> selection;  ///< Empty unless a range of k was fitted, or the criterion is `cv`.
  std::optional<ComponentTest> component_test;
  std::vector<TraceEntry> trace;  ///< On request.
  std::vector<PenalisedFit> penalties;
  std::vector<PathRow> path;
  std::vector<Ellipsoid> ellipsoids;
  std::vector<NetworkFit> networks;
  /// Of a cluster-weighted model, whose `loglik` is joint: that of the responses given the covariates.
  std::optional<double> conditional_loglik;
  int ensemble = 1;  ///< Its members have equal runs of the k components, and then of the point masses.
};

}  // namespace cumix
