#include "host/inference/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "host/table/text.hpp"

namespace cumix {
namespace {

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

void warn_of_similar_levels(const Design& design, Summary& summary) {
  for (const Variable& variable : design.variables) {
    std::map<std::string, const std::string*> seen;
    for (const std::string& level : variable.levels) {
      const auto [twin, fresh] = seen.try_emplace(without_case_or_spaces(level), &level);
      if (!fresh) {
        summary.warnings.push_back(fmt::format(
            "{} has the levels {} and {}, which differ only in case or spacing; if they are one, spell them alike",
            variable.name, in_quotes(*twin->second), in_quotes(level)));
        break;
      }
    }
  }
}

void warn_of_search(const Structure& structure, const SearchResult& found, std::span<const int> order,
                    Summary& summary) {
  if (!summary.converged) {
    summary.warnings.push_back(fmt::format("the fit did not converge: {}", found.report.stop_reason));
  }
  if (!found.settled) {
    summary.warnings.emplace_back(
        "the choice of smoothness did not settle; the fit is the maximum at the lambdas shown");
  }
  if (found.best.health.penalty * static_cast<double>(summary.n) > summary.total_weight) {
    summary.warnings.push_back(
        fmt::format("component {} has few rows and a very small scale, and may describe chance; compare a smaller -k",
                    std::ranges::find(order, found.best.health.suspect) - order.begin() + 1));
  }
  for (int k = 0; k < structure.components; ++k) {
    if (summary.mixing_weights[k] * static_cast<double>(summary.n) < 0.01) {
      summary.warnings.push_back(k < summary.k
                                     ? fmt::format("component {} is empty; the data support fewer components", k + 1)
                                     : fmt::format("the point mass at {} is empty: no row equals it, or no more than "
                                                   "the other components explain; leave it out of --inflate",
                                                   structure.inflate[k - summary.k]));
    }
  }
}

/// Whether each coefficient of one component is within a tenth of a standard error of the other's.
bool coincide(const Problem& problem, const Ascent& best, std::span<const double> coefficients, int a, int b) {
  for (int j = 0; j < std::ssize(problem.roles_of(a)) && j < std::ssize(problem.roles_of(b)); ++j) {
    const int first = problem.first_predictor(a) + j;
    const int second = problem.first_predictor(b) + j;
    const double information = std::fmax(std::fmax(best.health.weights[first], best.health.weights[second]), 1);
    for (const auto [x, y] : std::views::zip(all_coefficients_of(problem.layout, first, coefficients),
                                             all_coefficients_of(problem.layout, second, coefficients))) {
      if (std::pow(x - y, 2) * information > 0.01) {
        return false;
      }
    }
  }
  return true;
}

void warn_of_twins(const Problem& problem, const Ascent& best, std::span<const int> order, Summary& summary) {
  if (problem.structure.neural() || best.health.weights.size() != problem.layout.predictors.size()) {
    return;
  }
  const Vector coefficients = problem.map.to_engine(best.theta);
  for (int b = 1; b < problem.k(); ++b) {
    for (int a = 0; a < b; ++a) {
      if (coincide(problem, best, coefficients, order[a], order[b]) && problem.interchangeable(order[a], order[b])) {
        summary.warnings.push_back(
            fmt::format("components {} and {} are the same; the data support fewer components", a + 1, b + 1));
        return;
      }
    }
  }
}

}  // namespace

void add_warnings(const Problem& problem, const SearchResult& found, std::span<const int> order, Summary& summary) {
  warn_of_aliasing(problem.structure, summary);
  warn_of_similar_levels(problem.structure.design, summary);
  warn_of_search(problem.structure, found, order, summary);
  warn_of_twins(problem, found.best, order, summary);
}

}  // namespace cumix
