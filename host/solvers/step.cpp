#include <algorithm>
#include <cmath>
#include <utility>

#include "host/solvers/ascent.hpp"
#include "host/solvers/em_metric.hpp"

namespace cumix {
namespace {

constexpr std::size_t remembered_secants = 12;
/// The first steps from a start are far from quadratic, and plain EM makes the most of them.
constexpr int plain_em_steps = 3;
constexpr int most_failures = 30;
constexpr int most_idle = 25;

/// The work of one call of `step`.
class Stepper {
 public:
  Stepper(Ascent& ascent, const Objective& objective, const AscentSettings& settings)
      : a_(ascent), objective_(objective), problem_(objective.problem), settings_(settings) {}

  void take(const Evaluation& evaluation) {
    const bool first = a_.theta.empty();
    if (first && !evaluation.finite()) {
      retreat();
    } else if (settings_.assignment == Assignment::drawn || settings_.assignment == Assignment::given) {
      wander(evaluation);
    } else if (first || acceptable(evaluation)) {
      accept(evaluation);
    } else {
      backtrack(evaluation);
    }
  }

 private:
  /// How much two sums of the same log densities may differ by rounding.
  [[nodiscard]] double noise() const {
    const double spread = problem_.precision == Precision::float32 ? 2 : 16;
    return spread * problem_.epsilon() * (std::fabs(a_.value) + objective_.weighting.total);
  }

  [[nodiscard]] double unit() const { return objective_.weighting.unit(); }

  [[nodiscard]] double tolerance() const {
    const double reachable = problem_.precision == Precision::float32 ? 1e-6 * unit() + 1e-4 * noise() : 1e-3 * noise();
    return std::fmax(settings_.tolerance * unit(), reachable);
  }

  [[nodiscard]] bool acceptable(const Evaluation& evaluation) const {
    const double needed = a_.escaping ? noise() : 1e-4 * a_.length * dot(a_.gradient, a_.direction) - noise();
    return evaluation.finite() && evaluation.log_likelihood() - a_.value >= needed;
  }

  /// A start may leave the range of a link in some rows. With flatter predictors it may not.
  void retreat() {
    a_.status = ++a_.failures > 5 ? Status::impossible : Status::running;
    for (int parameter = 0; parameter < a_.trial.size(); ++parameter) {
      a_.trial[parameter] *= problem_.map.reported()[parameter].column == Reported::intercept ? 1 : 0.4;
    }
  }

  void record(const Evaluation& evaluation) {
    a_.trace.push_back({objective_.engine.rows(), evaluation.log_likelihood()});
  }

  /// One M-step for shares that are not the posteriors. SEM remembers its best iterate, and `given` its latest.
  void wander(const Evaluation& evaluation) {
    if (!evaluation.finite()) {
      a_.trial = a_.theta;
    } else {
      const Health health = assess_health(objective_, a_.trial, evaluation);
      record(evaluation);
      if (settings_.assignment == Assignment::given || evaluation.log_likelihood() - health.penalty > a_.score() ||
          health.collapse != Collapse::none) {
        a_.theta = a_.trial;
        a_.value = evaluation.log_likelihood();
        a_.health = health;
      }
      Vector direction = evaluation.gradient();
      EmMetric(problem_, a_.trial, evaluation).solve(direction);
      add_scaled(a_.trial, allowed_length(a_.trial, direction, 1), direction);
    }
    a_.status = a_.health.collapse != Collapse::none          ? Status::collapsed
                : ++a_.iterations >= settings_.max_iterations ? Status::converged
                                                              : Status::running;
  }

  void backtrack(const Evaluation& evaluation) {
    ++a_.failures;
    a_.boost = 1;
    if (a_.escaping && a_.failures > 6) {
      a_.status = Status::converged;
    } else if (a_.failures > most_failures) {
      stall();
    } else if (a_.failures >= 2 && !a_.uncorrected.empty()) {
      a_.secants.clear();
      aim(std::exchange(a_.uncorrected, {}));
    } else {
      // The maximum of the parabola through the value and slope here and the value there.
      const double expected = a_.length * dot(a_.gradient, a_.direction);
      const double ratio = expected / (2 * (expected - (evaluation.log_likelihood() - a_.value)));
      move(a_.length * (evaluation.finite() ? std::clamp(ratio, a_.escaping ? 0.3 : 0.1, 0.5) : 0.1));
    }
  }

  void stall() {
    a_.status = a_.promise < std::fmax(unnoticeable_gain * unit(), noise()) ? Status::converged : Status::stalled;
  }

  void accept(const Evaluation& evaluation) {
    Vector gradient = evaluation.gradient();
    const bool gained = a_.theta.empty() || evaluation.log_likelihood() > a_.value + noise();
    if (!a_.theta.empty()) {
      remember(gradient);
      ++a_.iterations;
    }
    record(evaluation);
    a_.theta = a_.trial;
    a_.value = evaluation.log_likelihood();
    a_.gradient = std::move(gradient);
    a_.failures = 0;
    a_.escaping = false;

    Vector direction;
    if (evaluation.request().curvature == Curvature::scoring) {
      a_.health = assess_health(objective_, a_.theta, evaluation);
      if (a_.health.collapse != Collapse::none) {
        a_.status = Status::collapsed;
        return;
      }
    }
    if (settings_.method == Method::newton) {
      direction = newton_direction(evaluation);
    } else if (settings_.method == Method::lbfgs) {
      direction = corrected([&](Vector& x) { scale(x, identity_scale()); });
    } else {
      const EmMetric metric(problem_, a_.theta, evaluation);
      direction = corrected([&](Vector& x) { metric.solve(x); });
    }
    a_.promise = 0.5 * dot(a_.gradient, direction);
    a_.idle = gained || a_.promise < 0.9 * a_.least_promise ? 0 : a_.idle + 1;
    a_.least_promise = std::fmin(a_.least_promise, a_.promise);
    aim(std::move(direction));
    decide();
  }

  void decide() {
    const bool newton = settings_.method == Method::newton;
    if (a_.promise < tolerance()) {
      if (newton && a_.information_age > 0 && settings_.confirms) {
        a_.information.reset();  // Only fresh curvature can confirm it.
      } else if (std::optional<Vector> upward = newton ? a_.information->upward_direction() : std::nullopt) {
        scale(*upward, dot(*upward, a_.gradient) < 0 ? -1 : 1);
        a_.uncorrected.clear();
        a_.escaping = true;
        aim(std::move(*upward));
      } else {
        a_.status = Status::converged;
        return;
      }
    }
    if (a_.iterations >= settings_.max_iterations) {
      a_.status = Status::iteration_limit;
    } else if (a_.idle > most_idle || !std::isfinite(a_.promise)) {
      stall();
    }
    // A metric that is not definite comes from far off, and does not last.
    if (newton && a_.status == Status::running && a_.information &&
        a_.information_age + 1 >= (a_.information->definite() ? settings_.renew_after : settings_.renew_after / 2)) {
      a_.information.reset();
    }
  }

  Vector newton_direction(const Evaluation& evaluation) {
    ++a_.information_age;
    if (evaluation.request().curvature == Curvature::observed) {
      a_.information = newton_metric(objective_, a_.health, evaluation);
      a_.information_age = 0;
      a_.secants.clear();
    }
    return corrected([&](Vector& x) { a_.information->solve(x); });
  }

  [[nodiscard]] double identity_scale() const {
    if (a_.secants.empty()) {
      return 1 / std::fmax(objective_.weighting.total, std::sqrt(dot(a_.gradient, a_.gradient)));
    }
    const Ascent::Secant& latest = a_.secants.back();
    return latest.product / dot(latest.fall, latest.fall);
  }

  void remember(const Vector& gradient) {
    if (settings_.method == Method::em ||
        (settings_.method == Method::accelerated_em && a_.iterations < plain_em_steps)) {
      return;
    }
    Ascent::Secant secant{a_.trial, a_.gradient};
    add_scaled(secant.step, -1, a_.theta);
    add_scaled(secant.fall, -1, gradient);
    secant.product = dot(secant.step, secant.fall);
    if (!(secant.product > 1e-6 * std::fabs(dot(secant.step, a_.gradient)))) {
      a_.boost = std::fmin(2 * a_.boost, 1e4);
      return;
    }
    a_.boost = 1;
    if (a_.secants.size() == remembered_secants) {
      a_.secants.erase(a_.secants.begin());
    }
    a_.secants.push_back(std::move(secant));
  }

  /// The two-loop recursion of L-BFGS around a metric.
  template <class Solve>
  Vector corrected(Solve solve) {
    Vector x = a_.gradient;
    a_.uncorrected.clear();
    if (!a_.secants.empty()) {
      a_.uncorrected = x;
      solve(a_.uncorrected);
    }
    double along[remembered_secants];
    for (std::size_t i = a_.secants.size(); i-- > 0;) {
      along[i] = dot(a_.secants[i].step, x) / a_.secants[i].product;
      add_scaled(x, -along[i], a_.secants[i].fall);
    }
    solve(x);
    for (std::size_t i = 0; i < a_.secants.size(); ++i) {
      add_scaled(x, along[i] - dot(a_.secants[i].fall, x) / a_.secants[i].product, a_.secants[i].step);
    }
    return x;
  }

  /// How far along a direction the predictors' limits let a step go, up to `length`.
  [[nodiscard]] double allowed_length(const Vector& from, const Vector& direction, double length) const {
    const Vector coefficients = problem_.map.to_engine(from);
    Vector change(coefficients.size());
    std::ranges::transform(problem_.map.engine(), change.begin(),
                           [&](const Affine& row) { return row.linear_part(direction); });
    for (int predictor = 0; predictor < problem_.layout.predictors.size(); ++predictor) {
      if (!problem_.has_units(predictor)) {
        length = std::fmin(length, step_limit(problem_, predictor, coefficients) / problem_.size_of(predictor, change));
      }
    }
    return length;
  }

  /// Starts a line search.
  void aim(Vector direction) {
    a_.direction = std::move(direction);
    move(allowed_length(a_.theta, a_.direction, a_.boost));
  }

  void move(double length) {
    a_.length = length;
    a_.trial = a_.theta;
    add_scaled(a_.trial, length, a_.direction);
  }

  Ascent& a_;
  const Objective& objective_;
  const Problem& problem_;
  const AscentSettings& settings_;
};

}  // namespace

void step(Ascent& ascent, const Objective& objective, const AscentSettings& settings, const Evaluation& evaluation) {
  Stepper(ascent, objective, settings).take(evaluation);
}

}  // namespace cumix
