#include "host/inference/conclude.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "host/solvers/finish.hpp"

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

void add_criteria(const Objective& data, const Evaluation& tallies, std::span<const int> order, Summary& summary) {
  const Problem& problem = data.problem;
  summary.k = problem.components();
  summary.df = problem.map.size();
  summary.total_weight = data.weighting.total;
  summary.loglik = tallies.log_likelihood();
  for (const Standardisation& response : problem.scaling.responses) {
    summary.loglik -= summary.total_weight * std::log(response.scale);
  }
  summary.aic = -2 * summary.loglik + 2 * summary.df;
  summary.bic = -2 * summary.loglik + summary.df * std::log(summary.total_weight);
  summary.icl = summary.bic;
  for (const int k : order) {
    summary.icl -= 2 * tallies.tally(k, Tally::classification);
    summary.mixing_weights.push_back(tallies.tally(k, Tally::gate) / summary.total_weight);
    summary.cluster_sizes.push_back(tallies.tally(k, Tally::assigned));
  }
}

std::vector<Coefficient> list_coefficients(const Problem& problem, const Vector& values) {
  const Structure& structure = problem.structure;
  std::vector<Coefficient> coefficients;
  for (const Reported& entry : problem.map.reported()) {
    const Role& role = structure.roles[entry.predictor];
    coefficients.push_back(
        {role.component + 1, structure.response_name(role), structure.parameter(role).name,
         entry.column == Reported::intercept ? "(Intercept)" : structure.design.columns[entry.column].name,
         values[entry.coefficient]});
  }
  return coefficients;
}

std::string first_few(const std::vector<std::string>& names) {
  const std::size_t shown = std::min<std::size_t>(names.size(), 12);
  return fmt::format("{}{}", fmt::join(std::span(names).first(shown), ", "),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

/// A density with a kink has no useful second derivative, so there the information is that of the scores.
void add_standard_errors(Objective& data, const Vector& theta, Summary& summary) {
  const Problem& problem = data.problem;
  const Health health = assess_health(data, theta, data.evaluate(theta, health_request, search_smoothing));
  const Evaluation curvature = data.evaluate(theta, {problem.kinked() ? Curvature::outer : Curvature::observed});
  const Information information(problem, curvature.information(), health.precisions, data.weighting.mean,
                                Information::flat);
  for_each_index(summary.coefficients.size(), summary.df * summary.df, data.threads, [&](std::size_t i) {
    if (const auto root = information.covariance_root(problem.map.user()[problem.map.reported()[i].coefficient])) {
      if (const double error = norm(*root); std::isfinite(error)) {
        summary.coefficients[i].std_error = error;
      }
    }
  });
  std::vector<std::string> undetermined;
  for (const Coefficient& coefficient : summary.coefficients) {
    if (!coefficient.std_error) {
      undetermined.push_back(fmt::format("{}[{}] {}", coefficient.parameter, coefficient.component, coefficient.term));
    }
  }
  if (!undetermined.empty()) {
    summary.warnings.push_back(
        fmt::format("no standard error for {}: the likelihood is flat there, or highest at infinity, so the data do "
                    "not determine {}",
                    first_few(undetermined), undetermined.size() == 1 ? "it" : "them"));
  }
}

void warn_of_aliasing(const Structure& structure, Summary& summary) {
  std::set<int> seen;
  for (const Role& role : structure.roles) {
    const std::vector<std::string>& aliased = structure.terms(role).aliased;
    if (seen.insert(role.terms).second && !aliased.empty()) {
      const std::string place = role.response == Role::gate ? "the gate"
                                                            : fmt::format("{} of {}", structure.parameter(role).name,
                                                                          structure.response_name(role));
      summary.warnings.push_back(
          fmt::format("dropped {} from {}: constant, or a linear combination of earlier columns (aliased)",
                      fmt::join(aliased, ", "), place));
    }
  }
}

void warn_of_search(const SearchResult& found, std::span<const int> order, Summary& summary) {
  if (!summary.converged) {
    summary.warnings.push_back(fmt::format("the fit did not converge: {}", found.report.stop_reason));
  }
  if (found.best.health.penalty * static_cast<double>(summary.n) > summary.total_weight) {
    summary.warnings.push_back(
        fmt::format("component {} has few rows and a very small scale, and may describe chance; compare a smaller -k",
                    std::ranges::find(order, found.best.health.suspect) - order.begin() + 1));
  }
  for (int k = 0; k < summary.k; ++k) {
    if (summary.mixing_weights[k] * static_cast<double>(summary.n) < 0.01) {
      summary.warnings.push_back(fmt::format("component {} is empty; the data support fewer components", k + 1));
    }
  }
}

}  // namespace

Fitted conclude(Objective& data, const SearchResult& found, const Options& options) {
  const Problem& problem = data.problem;
  Fitted fitted{.structure = problem.structure};
  Summary& summary = fitted.summary;
  summary.n = data.engine.rows();
  summary.device = data.engine.device();
  summary.precision = options.precision;
  summary.converged = found.best.status == Status::converged;
  summary.search = found.report;

  const Evaluation tallies = data.evaluate(found.best.theta, {.tallies = Tallies::all});
  const std::vector<int> order = weight_order(problem, tallies);
  add_criteria(data, tallies, order, summary);
  const Vector theta = std::ranges::is_sorted(order) ? found.best.theta : problem.reorder(found.best.theta, order);
  fitted.coefficients = problem.map.to_user(theta);
  summary.coefficients = list_coefficients(problem, fitted.coefficients);

  warn_of_aliasing(problem.structure, summary);
  warn_of_search(found, order, summary);
  if (problem.map.size() <= dense_parameters || options.standard_errors) {
    add_standard_errors(data, theta, summary);
  } else {
    summary.warnings.push_back(fmt::format(
        "a model of over {} parameters gets standard errors only with --standard-errors", dense_parameters));
  }
  return fitted;
}

}  // namespace cumix
