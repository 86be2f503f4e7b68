#include "host/inference/conclude.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <map>
#include "cumix/error.hpp"
#include "host/inference/bootstrap.hpp"
#include "host/inference/coefficients.hpp"
#include "host/inference/errors.hpp"
#include "host/inference/orthogonal.hpp"
#include "host/inference/penalty_report.hpp"
#include "host/inference/warnings.hpp"
#include "host/model/passes.hpp"
#include "host/model/units.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {
namespace {

/// By descending weight, as far as components can change places.
std::vector<int> weight_order(const Problem& problem, const Evaluation& tallies) {
  std::vector<int> order(problem.components());
  std::iota(order.begin(), order.end(), 0);
  for (int k = 0; k < order.size(); ++k) {
    for (int later = k + 1; later < order.size(); ++later) {
      if (tallies.tally(order[later], Tally::gate) > tallies.tally(order[k], Tally::gate) &&
          problem.interchangeable(k, later)) {
        std::swap(order[k], order[later]);
      }
    }
  }
  return order;
}

/// Whether they would take over about a second of a core.
bool are_differences_slow(const Likelihood& data) {
  return 2.0 * data.problem.map.size() * static_cast<double>(data.engine.rows()) *
             (row_coefficients(data.problem.layout) + 20.0 * data.problem.components()) >
         4e9;
}

void add_errors(Likelihood& data, const Vector& theta, const Options& options, Fitted& fitted) {
  const Problem& problem = data.problem;
  Summary& summary = fitted.summary;
  summary.errors = options.errors;
  for (int parameter = 0; parameter < problem.map.size(); ++parameter) {
    if (problem.map.reported()[parameter].factor == nullptr) {
      fitted.covered.push_back(parameter);
    }
  }
  const bool halfway = problem.stopped() && !summary.converged;
  if (halfway) {
    summary.warnings.emplace_back("a fit that was stopped short of a maximum has no standard errors");
  } else if (!options.standard_errors && problem.by_differences() && are_differences_slow(data)) {
    if (options.bootstrap == 0) {
      summary.warnings.emplace_back(
          "standard errors of this model take two passes for each parameter, so on data this large "
          "they need --standard-errors");
    }
  } else if (fitted.covered.size() <= dense_parameters || options.standard_errors) {
    problem.announce(0.9, "standard errors");
    add_standard_errors(data, theta, options, fitted);
  } else if (options.bootstrap == 0) {
    summary.warnings.push_back(fmt::format(
        "a model of over {} parameters gets standard errors only with --standard-errors", dense_parameters));
  }
  const double units = static_cast<double>(unit_count(data.engine)) * copies_of(data.weighting.mean);
  if ((options.bootstrap > 0 || options.errors == "sandwich") && units <= summary.df) {
    throw InputError(fmt::format("{} needs more independent {} than the model has parameters, but there are {} for {}",
                                 options.bootstrap > 0 ? "--bootstrap" : "--errors sandwich",
                                 problem.layout.grouped ? "groups" : "rows", units, summary.df));
  }
  if (options.bootstrap > 0 && !halfway) {
    add_bootstrap_errors(data, theta, options, fitted);
  } else if (const Solver solver(options); !solver.maximises() && !halfway) {
    summary.warnings.push_back(
        fmt::format("{} does not end at the maximum of the likelihood, so its standard errors are only a guide{}",
                    options.solver, solver.mini_batch == nullptr ? "; --bootstrap gives its own" : ""));
  }
}

/// Beside kernel terms, coefficients have the errors that they have beside smooths.
void borrow_errors(const Likelihood& data, const Maximum& maximum, const Options& options, Fitted& fitted) {
  const Problem& skeleton = *maximum.skeleton;
  Likelihood rows(skeleton, data.engine, data.threads, data.weighting);
  Fitted lender{.summary = maximum.summary};
  lender.summary.coefficients = list_coefficients(skeleton, skeleton.map.to_user(maximum.skeleton_theta));
  add_errors(rows, maximum.skeleton_theta, options, lender);
  fitted.summary.errors = lender.summary.errors;
  fitted.summary.warnings = lender.summary.warnings;

  std::map<std::string, int> twins;
  for (const Coefficient& coefficient : lender.summary.coefficients) {
    twins.emplace(coefficient.label, &coefficient - lender.summary.coefficients.data());
  }
  std::vector<int> lent;
  for (int parameter = 0; parameter < data.problem.map.size(); ++parameter) {
    Coefficient& own = fitted.summary.coefficients[parameter];
    const IndexedFactor* const factor = data.problem.map.reported()[parameter].factor;
    if (factor == nullptr || !factor->binned) {
      set_error(own, lender.summary.coefficients[twins.at(own.label)].std_error.value_or(NAN), options.level);
    }
    if (factor == nullptr) {
      fitted.covered.push_back(parameter);
      lent.push_back(twins.at(own.label));
    }
  }
  for (std::size_t i = 0; i < lent.size() && !lender.covariance.empty(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      fitted.covariance.push_back(lender.covariance_of(lent[i], lent[j]));
    }
  }
}

}  // namespace

void add_criteria(const Likelihood& data, const Evaluation& tallies, std::span<const int> order, Summary& summary) {
  const Problem& problem = data.problem;
  summary.k = problem.k();
  summary.df = problem.df();
  summary.total_weight = data.weighting.total;
  summary.loglik = data.user_scale(tallies.log_likelihood(), summary.total_weight);
  summary.aic = -2 * summary.loglik + 2 * summary.df;
  summary.bic = -2 * summary.loglik + summary.df * std::log(summary.total_weight);
  summary.icl = summary.bic;
  for (const int k : order) {
    summary.icl -= 2 * tallies.tally(k, Tally::classification);
    summary.mixing_weights.push_back(tallies.tally(k, Tally::gate));
    summary.separation.push_back(tallies.tally(k, Tally::assigned) /
                                 std::fmax(tallies.tally(k, Tally::plausible), 1e-300));
    summary.cluster_sizes.push_back(tallies.tally(k, Tally::assigned));
  }
  scale(summary.mixing_weights, 1 / std::accumulate(summary.mixing_weights.begin(), summary.mixing_weights.end(), 0.0));
}

std::optional<double> conditional_loglik(const Likelihood& data, const ModelLayout& joint,
                                         std::span<const double> coefficients) {
  const Problem& problem = data.problem;
  if (problem.structure.covariates == 0) {
    return std::nullopt;
  }
  const ModelLayout layout = given_covariates(joint, problem.structure);
  const Output outputs[] = {{Output::Kind::log_density}, {Output::Kind::slot, data.engine.slots() - 1}};
  const bool weighted = data.engine.weighted();
  const std::unique_ptr<Pass> pass = prepare_outputs(data.engine, layout, std::span(outputs, weighted ? 2 : 1));
  constexpr Row piece_rows = 1 << 18;
  double total = 0;
  for (Row first = 0; first < data.engine.rows(); first += piece_rows) {
    const Row count = std::min(piece_rows, data.engine.rows() - first);
    Vector values(2 * count, 1);
    pass->write({coefficients}, first, count, std::span(values).first(weighted ? 2 * count : count));
    total += dot(std::span(values).first(count), std::span(values).last(count));
  }
  for (const Standardisation& own : problem.scaling.responses | std::views::take(problem.structure.outcomes())) {
    total -= data.weighting.total * std::log(own.scale);
  }
  return total;
}

Maximum assess_maximum(Likelihood& data, const SearchResult& found, const Options& options) {
  const Problem& problem = data.problem;
  Summary summary;
  summary.n = data.engine.rows();
  summary.device = data.engine.device();
  summary.precision = problem.precision == Precision::float32 ? "single" : "double";
  summary.converged = found.best.status == Status::converged;
  summary.search = found.report;
  summary.path = found.path;
  if (problem.layout.grouped) {
    summary.groups = unit_count(data.engine);
  }
  if (options.trace) {
    for (const TraceEntry& entry : found.best.trace) {
      summary.trace.push_back({entry.rows, data.user_scale(entry.loglik, data.weighting.total)});
    }
  }

  const Evaluation tallies = data.evaluate(found.best.theta, {.tallies = Tallies::all});
  const std::vector<int> order = weight_order(problem, tallies);
  add_criteria(data, tallies, order, summary);
  add_warnings(problem, found, order, summary);
  return {std::ranges::is_sorted(order) ? found.best.theta : problem.adopt(problem, found.best.theta, order),
          std::move(summary), order, found.best.health.penalty};
}

Fitted conclude(Likelihood& data, const Maximum& maximum, const Options& options) {
  const Problem& problem = data.problem;
  Fitted fitted{{}, problem.structure, problem.map.to_user(maximum.theta), maximum.summary};
  Summary& summary = fitted.summary;
  summary.coefficients = list_coefficients(problem, fitted.coefficients);
  summary.ellipsoids = list_ellipsoids(problem, fitted.coefficients);
  summary.level = options.level;
  summary.conditional_loglik = conditional_loglik(data, problem.layout, problem.map.to_engine(maximum.theta));
  if (problem.structure.neural()) {
    summary.coefficients = list_coefficients(problem, problem.map.to_user(orthogonalised(data, maximum.theta)));
    summary.networks = list_networks(problem);
    add_penalties(data, maximum.theta, fitted);
    return fitted;
  }
  if (maximum.skeleton != nullptr) {
    borrow_errors(data, maximum, options, fitted);
  } else {
    add_errors(data, maximum.theta, options, fitted);
  }
  add_penalties(data, maximum.theta, fitted);
  return fitted;
}

}  // namespace cumix
