#include "host/inference/errors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/inference/coefficients.hpp"
#include "host/inference/indexed_errors.hpp"
#include "host/solvers/local_model.hpp"
#include "host/solvers/refit.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {
namespace {

/// Whether the log-likelihood falls on both sides by about 1/2, as it does a standard error away from a true maximum.
/// Towards a maximum at infinity it does not fall, and off a curved ridge it plunges.
bool falls_both_ways(Likelihood& data, const Vector& theta, const Health& health, double peak, const Vector& step) {
  return std::ranges::all_of(std::array{-1.0, 1.0}, [&](double sign) {
    const Vector moved = data.problem.manifold.move(theta, step, sign);
    const double noise = 16 * data.problem.epsilon() * (std::fabs(peak) + data.weighting.total);
    const double fall =
        (peak - penalised_value(data.problem, moved, health, data.evaluate(moved, {})) - noise) / data.weighting.unit();
    return fall > 0.02 && fall < 10;
  });
}

Information factored_information(Likelihood& data, const Vector& theta, const Health& health, bool sandwich,
                                 bool at_maximum) {
  Information information =
      penalised_information(data, theta, health, information_at(data, theta, sandwich, at_maximum), Information::flat);
  if (!information.definite() && at_maximum) {
    const double peak = penalised_value(data.problem, theta, health, data.evaluate(theta, {}));
    information.review([&](const Vector& step) { return falls_both_ways(data, theta, health, peak, step); });
  }
  return information;
}

void warn_of_undetermined(const Problem& problem, Fitted& fitted) {
  Summary& summary = fitted.summary;
  std::vector<std::string> labels;
  for (const int index : fitted.covered) {
    if (const Coefficient& coefficient = summary.coefficients[index];
        !coefficient.std_error && !is_selected(coefficient) && !is_frozen(problem, index)) {
      labels.push_back(coefficient.label);
    }
  }
  if (!labels.empty()) {
    const std::size_t shown = std::min<std::size_t>(labels.size(), 20);
    summary.warnings.push_back(fmt::format(
        "no standard error for {}{}: unidentified or on a boundary, where the likelihood is flat or highest at "
        "infinity{}",
        fmt::join(std::span(labels).first(shown), ", "),
        shown < labels.size() ? fmt::format(" and {} more", labels.size() - shown) : "",
        problem.precision == Precision::float32 ? "; or beyond single precision, so try --precision double" : ""));
  }
}

void add_dense_errors(Likelihood& data, const Vector& theta, const Options& options, Fitted& fitted) {
  const Problem& problem = data.problem;
  const int count = problem.map.size();
  const bool sandwich = options.errors == "sandwich";
  std::vector<std::optional<Vector>> roots(count);
  Matrix meat;
  {
    const Health health = health_at(data, theta);
    const Penaliser penaliser(problem, health.weights);
    const std::vector<bool> free = penaliser.support(theta);
    const Information information = factored_information(data, theta, health, sandwich, Solver(options).maximises());
    for_each_index(count, 1.0 * count * count, data.threads, [&](std::size_t i) {
      if (!is_selected(fitted.summary.coefficients[i]) && !is_frozen(problem, i)) {
        Vector gradient = coefficient_gradient(problem, theta, static_cast<int>(i));
        std::ranges::transform(gradient, free, gradient.begin(),
                               [](double entry, bool moves) { return moves ? entry : 0; });
        roots[i] = information.covariance_root(std::move(gradient));
      }
    });
    if (sandwich) {
      // A quadratic penalty is a prior, whose variance the scores do not show.
      meat = data.evaluate(theta, {Curvature::outer}).information();
      penaliser.each_quadratic([&](int row, int column, double value) { meat(row, column) += value; });
      meat = information.in_root_coordinates(std::move(meat));
    }
  }
  fitted.covariance.assign(static_cast<std::size_t>(count) * (count + 1) / 2, NAN);
  for_each_index(count, 1.0 * count * count, data.threads, [&](std::size_t i) {
    const std::optional<Vector>& own = roots[i];
    if (!own) {
      return;
    }
    // A variance may overflow or underflow where its root does not.
    const double length = norm(*own);
    Vector unit = *own;
    scale(unit, 1 / length);
    Vector weighted = unit;
    for (int j = 0; j < meat.size(); ++j) {
      weighted[j] = dot(meat.column(j), unit);
    }
    set_error(fitted.summary.coefficients[i], length * std::sqrt(dot(weighted, unit)), options.level);
    for (std::size_t j = 0; j <= i; ++j) {
      const std::optional<Vector>& other = roots[j];
      fitted.covariance[i * (i + 1) / 2 + j] = other ? length * dot(weighted, *other) : NAN;
    }
  });
}

}  // namespace

void add_standard_errors(Likelihood& data, const Vector& theta, const Options& options, Fitted& fitted) {
  (data.problem.indexed() ? add_indexed_errors : add_dense_errors)(data, theta, options, fitted);
  warn_of_undetermined(data.problem, fitted);
}

}  // namespace cumix
