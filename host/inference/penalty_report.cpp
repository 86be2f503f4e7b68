#include "host/inference/penalty_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/inference/coefficients.hpp"
#include "host/model/penaliser.hpp"
#include "host/solvers/health.hpp"
#include "host/solvers/local_model.hpp"

namespace cumix {
namespace {

/// Points along each axis of a partial effect, by the number of axes.
constexpr int grid_points[] = {100, 25, 10, 6};

PenalisedFit describe(const Penalty& penalty, const Fitted& fitted, Vector lambda, double df) {
  const Coefficient& first = fitted.summary.coefficients[penalty.parameters[0]];
  return {first.component,
          first.response,
          first.parameter,
          penalty.term->name,
          first.penalty,
          first.components,
          df,
          std::move(lambda),
          penalty.automatic() && penalty.term->df == 0,
          static_cast<int>(penalty.parameters.size())};
}

/// Adds the value of a weighted sum of the term's coefficients. The logits of a symmetric gate matter only through
/// their differences, so there it is the departure from the mean of them all.
void add_point(const Problem& problem, const Penalty& penalty, const Fitted& fitted, const Vector& weights,
               PartialEffect& effect) {
  Affine sum;
  const auto add = [&](const Penalty& own, double factor) {
    for (std::size_t j = 0; j < weights.size(); ++j) {
      if (weights[j] != 0) {
        sum.terms.push_back({own.parameters[j], factor * weights[j]});
      }
    }
  };
  add(penalty, 1);
  for (const int sibling : penalty.siblings) {
    add(problem.penalties[sibling], -1.0 / problem.components());
  }
  double estimate = 0;
  double variance = 0;
  for (const Affine::Term& left : sum.terms) {
    estimate += left.weight * fitted.summary.coefficients[left.parameter].estimate;
    for (const Affine::Term& right : sum.terms) {
      variance += left.weight * right.weight * fitted.covariance_of(left.parameter, right.parameter);
    }
  }
  effect.estimate.push_back(estimate);
  effect.std_error.push_back(std::sqrt(variance));
}

Vector even_points(const Axis& axis, int count) {
  Vector points(count);
  for (int i = 0; i < count; ++i) {
    points[i] = std::lerp(axis.low, axis.high, i / (count - 1.0));
  }
  return points;
}

void add_kernel_points(const Penalty& penalty, const Strength& strength, const Fitted& fitted, PartialEffect& effect) {
  effect.grid = {even_points(penalty.term->axes[0], static_cast<int>(penalty.parameters.size()))};
  for (const int parameter : penalty.parameters) {
    effect.estimate.push_back(fitted.summary.coefficients[parameter].estimate);
  }
  effect.std_error = strength.errors;
  scale(effect.std_error, penalty.unit);
}

void add_smooth_points(const Problem& problem, const Penalty& penalty, const Fitted& fitted, PartialEffect& effect) {
  const PenalisedTerm& term = *penalty.term;
  for (const Axis& axis : term.axes) {
    effect.grid.push_back(even_points(axis, grid_points[term.axes.size() - 1]));
  }
  Vector weights(term.shapes.size());
  for (std::size_t point = 0; point < effect.size(); ++point) {
    const Vector place = effect.point(point);
    std::ranges::transform(term.shapes, weights.begin(),
                           [&](const Expression& shape) { return evaluate_row(shape, place.data()); });
    add_point(problem, penalty, fitted, weights, effect);
  }
}

PartialEffect partial_effect(const Problem& problem, const Penalty& penalty, const Fitted& fitted) {
  const PenalisedTerm& term = *penalty.term;
  const Coefficient& first = fitted.summary.coefficients[penalty.parameters[0]];
  PartialEffect effect{first.component, first.response, first.parameter, term.name, {}, {}, term.labels};
  std::ranges::transform(term.axes, std::back_inserter(effect.variables), &Axis::name);
  if (term.kind == PenalisedTerm::Kind::smooth) {
    add_smooth_points(problem, penalty, fitted, effect);
  } else if (penalty.is_kernel()) {
    add_kernel_points(penalty, problem.strengths.of[&penalty - problem.penalties.data()], fitted, effect);
  }
  for (std::size_t level = 0; level < term.labels.size(); ++level) {
    if (term.indexed) {
      const Coefficient& own = fitted.summary.coefficients[penalty.parameters[level]];
      effect.estimate.push_back(own.estimate);
      effect.std_error.push_back(own.std_error.value_or(NAN));
    } else {
      Vector weights(term.labels.size());
      weights[level] = 1;
      add_point(problem, penalty, fitted, weights, effect);
    }
  }
  return effect;
}

}  // namespace

void add_penalties(Likelihood& data, const Vector& theta, Fitted& fitted) {
  const Problem& problem = data.problem;
  if (problem.penalties.empty()) {
    return;
  }
  const Penaliser penaliser(problem, health_at(data, theta).weights);
  Summary& summary = fitted.summary;
  for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
    const Penalty& penalty = problem.penalties[index];
    const PenalisedTerm& term = *penalty.term;
    Vector lambda = penaliser.strengths(index);
    scale(lambda, 1 / lambda_scale(penalty, data.weighting.total));
    const double df = problem.strengths.of[index].df;
    PenalisedFit& entry =
        summary.penalties.emplace_back(describe(penalty, fitted, penalty.automatic() ? lambda : term.lambda, df));
    if (term.kind == PenalisedTerm::Kind::random && entry.lambda[0] > 0) {
      entry.sd = 1 / (std::sqrt(entry.lambda[0]) * term.scales[0]);
    }
    if (penalty.is_kernel()) {
      entry.lambda.clear();
      entry.automatic = !term.window.size;
      (term.window.by_neighbours ? entry.neighbours : entry.bandwidth) = problem.strengths.of[index].window;
    }
    if (!term.axes.empty()) {
      fitted.effects.push_back(partial_effect(problem, penalty, fitted));
    }
    const std::string place =
        fmt::format("{} in {}", term.name, predictor_label(summary.coefficients[penalty.parameters[0]]));
    const std::string crowded = fmt::format(
        "most rows lie in a small part of the range of {}, where its even {} are too few to follow a curve; "
        "transform the variable, as with log, or give {}",
        term.name, penalty.is_kernel() ? "points" : "knots", penalty.is_kernel() ? "a larger k=" : "range=");
    if (term.crowded && !std::ranges::contains(summary.warnings, crowded)) {
      summary.warnings.push_back(crowded);
    }
    if (term.df > 0 && std::fabs(df / penalty.share - term.df) > 0.05) {
      summary.warnings.push_back(
          fmt::format("{} cannot have df = {}; it has {:.2f}", place, term.df, df / penalty.share));
    } else if (entry.automatic && term.kind == PenalisedTerm::Kind::smooth && entry.coefficients > 5 &&
               df / penalty.share > 0.95 * entry.coefficients) {
      summary.warnings.push_back(
          fmt::format("{} uses nearly all of its basis, so it may be too smooth; compare a larger k", place));
    }
  }
}

}  // namespace cumix
