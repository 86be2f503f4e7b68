#include "host/solvers/finish.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cumix {
namespace {

/// EM and L-BFGS underrate what is left to gain, EM by the share of the information that is missing. So they go on,
/// with a tolerance tightened in proportion, until a Newton step would gain no more.
void complete_and_verify(Ascent& ascent, Likelihood& objective, AscentSettings settings) {
  const double wanted = settings.tolerance;
  constexpr int rounds = 12;
  for (int round = 0; round < rounds; ++round) {
    complete(ascent, objective, settings);
    if (ascent.status != Status::converged) {
      return;
    }
    AscentSettings check = settings;
    check.method = Method::newton;
    check.tolerance = wanted;
    Ascent probe = ascent.resumed();
    step(probe, objective, check, objective.evaluate(probe.trial, {Curvature::observed}, settings.smoothing));
    const bool at_rounding = round == rounds - 1 && probe.promise < unnoticeable_gain * objective.weighting.unit();
    if (probe.status == Status::converged || at_rounding) {
      return;
    }
    settings.tolerance = std::fmin(settings.tolerance, ascent.promise) * std::clamp(wanted / probe.promise, 1e-4, 0.5);
    ascent.status = Status::running;
    if (probe.escaping) {
      ascent = probe.resumed();
      ascent.trial = probe.trial;
    }
  }
  ascent.status = Status::stalled;
}

/// The last Newton step gains nothing that could be measured, but doubles the digits of the estimates. That of a lasso
/// may also end at a zero.
void take_last_step(const Problem& problem, Ascent& ascent) {
  const bool trusted = ascent.information ? ascent.information->definite() : problem.sparse() && ascent.failures == 0;
  if (ascent.status == Status::converged && trusted) {
    ascent.theta = ascent.trial;
  }
  ascent.information.reset();
}

/// Follows the maximum as the smoothing goes to zero. In the end it moves along a straight line, with the rows that the
/// exact fit passes through at residuals proportional to the smoothing. So extrapolating to zero lands on the vertex
/// that solves the weighted least-absolute-deviations problem, and the solver still sees only sums.
void sharpen_kinks(Ascent& ascent, Likelihood& objective, AscentSettings settings) {
  constexpr double ratio = 0.125;
  const double finest = objective.problem.precision == Precision::float32 ? 1e-4 : 1e-8;
  const double wanted = settings.tolerance * objective.weighting.unit();
  Vector best = ascent.theta;
  const auto exact_value = [&, health = ascent.health](const Vector& theta) {
    return penalised_value(objective.problem, theta, health, objective.evaluate(theta, {}));
  };
  double best_value = exact_value(best);
  double last_value = best_value;
  Vector last_move(best.size());
  settings.renew_after = 1;
  settings.tolerance *= 1e-3;
  while (settings.smoothing > finest && ascent.status == Status::converged) {
    settings.smoothing *= ratio;
    Ascent next = ascent.resumed();
    add_scaled(next.trial, ratio, last_move);
    complete(next, objective, settings);
    if (!next.alive()) {
      break;
    }
    take_last_step(objective.problem, next);
    last_move = next.theta;
    add_scaled(last_move, -1, ascent.theta);
    std::ranges::transform(last_move, next.theta, last_move.begin(),
                           [](double move, double end) { return end == 0 ? 0 : move; });
    ascent = std::move(next);
    Vector vertex = ascent.theta;
    add_scaled(vertex, ratio / (1 - ratio), last_move);
    const double value = exact_value(vertex);
    if (value > best_value) {
      best = vertex;
      best_value = value;
    }
    if (std::fabs(value - std::exchange(last_value, value)) < wanted) {
      break;
    }
  }
  if (ascent.status == Status::stalled && settings.smoothing < 1000 * finest) {
    ascent.status = Status::converged;
  }
  ascent.theta = best;
  ascent.value = best_value;
}

}  // namespace

void finish(Ascent& ascent, Likelihood& objective, AscentSettings settings) {
  const Problem& problem = objective.problem;
  const bool dense = problem.has_newton();
  if (settings.assignment != Assignment::posterior) {
    complete(ascent, objective, settings);
    return;
  }
  // Fresh curvature costs about as much as a quarter as many gradients as there are parameters.
  settings.renew_after = std::clamp(problem.map.size() / 4, 1, 100) + (objective.engine.rows() > 5000 ? 10 : 0);
  if (!dense && settings.method == Method::newton) {
    settings.method = Method::accelerated_em;
  }
  if (dense && settings.method != Method::newton) {
    complete_and_verify(ascent, objective, settings);
  } else {
    complete(ascent, objective, settings);
  }
  if (!ascent.alive()) {
    return;
  }
  take_last_step(problem, ascent);
  if (problem.kinked()) {
    settings.method = dense ? Method::newton : Method::accelerated_em;
    sharpen_kinks(ascent, objective, settings);
  }
  Ascent* const only = &ascent;
  renew_health({&only, 1}, objective, settings);
}

}  // namespace cumix
