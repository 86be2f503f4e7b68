#include <algorithm>
#include <cmath>
#include <utility>

#include <ranges>
#include "host/solvers/ascent.hpp"
#include "host/solvers/em_metric.hpp"
#include "host/solvers/m_step.hpp"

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
  Stepper(Ascent& ascent, const Likelihood& objective, const AscentSettings& settings)
      : a_(ascent), objective_(objective), problem_(objective.problem), settings_(settings) {}

  void take(const Evaluation& evaluation) {
    const bool first = a_.theta.empty();
    if (first && !evaluation.finite()) {
      retreat();
    } else if (settings_.assignment == Assignment::drawn || settings_.assignment == Assignment::given) {
      wander(evaluation);
    } else if (!first && !a_.emptying && settings_.method == Method::trust_region) {
      take_in_region(evaluation);
    } else if (first || (a_.emptying && evaluation.finite()) || acceptable(evaluation)) {
      accept(evaluation);
    } else if (a_.emptying) {
      a_.status = Status::collapsed;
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

  [[nodiscard]] double gain(const Evaluation& evaluation) const {
    return penalised_value(problem_, a_.trial, a_.health, evaluation) - a_.value;
  }

  [[nodiscard]] bool acceptable(const Evaluation& evaluation) const {
    const double needed = a_.escaping ? noise() : 1e-4 * a_.length * a_.heading.slope - noise();
    return evaluation.finite() && gain(evaluation) >= needed;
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
      const Penaliser penaliser(problem_, health.weights);
      const double value = evaluation.value() - penaliser.value(a_.trial);
      if (settings_.assignment == Assignment::given || value - health.penalty > a_.score() ||
          health.collapse != Collapse::none) {
        a_.theta = a_.trial;
        a_.value = value;
        a_.health = health;
      }
      a_.gradient = gradient_at_trial(evaluation, penaliser);
      const Vector from = a_.trial;
      const Vector direction = em_heading(from, evaluation, penaliser).direction;
      a_.trial = problem_.manifold.move(from, direction, allowed_length(from, direction, 1));
      use_closed_forms(from, evaluation, direction);
    }
    a_.status = a_.health.collapse != Collapse::none          ? Status::collapsed
                : ++a_.iterations >= settings_.max_iterations ? Status::converged
                                                              : Status::running;
  }

  [[nodiscard]] Vector gradient_at_trial(const Evaluation& evaluation, const Penaliser& penaliser) const {
    Vector gradient = evaluation.gradient();
    penaliser.subtract_gradient(a_.trial, gradient);
    const std::vector<bool>& limit = movable();
    for (std::size_t parameter = 0; parameter < limit.size(); ++parameter) {
      gradient[parameter] = limit[parameter] ? gradient[parameter] : 0;
    }
    return gradient;
  }

  [[nodiscard]] const std::vector<bool>& movable() const { return a_.movable ? *a_.movable : problem_.movable(); }

  /// A formula that fails, as on a singular scatter, leaves the trial where scoring put it.
  void use_closed_forms(const Vector& theta, const Evaluation& scoring, const Vector& direction) {
    if (has_closed_form(problem_)) {
      Vector next = a_.trial;
      apply_closed_forms(problem_, {theta, scoring, a_.gradient, direction, a_.free}, next);
      if (std::ranges::all_of(next, [](double x) { return std::isfinite(x); })) {
        a_.trial = std::move(next);
      }
    }
  }

  /// The evaluation is either a probe close by, whose gradient gives a product with the information, or a step's end.
  void take_in_region(const Evaluation& evaluation) {
    if (a_.region.probing()) {
      Vector product = a_.gradient;
      add_scaled(product, -1, gradient_at_trial(evaluation, Penaliser(problem_, a_.health.weights)));
      scale(product, evaluation.finite() ? 1 / a_.length : 0);
      a_.region.take_product(product);
    } else {
      a_.region.judge(a_.length, evaluation.finite() ? gain(evaluation) : -HUGE_VAL, noise(), a_.gradient);
      if (acceptable(evaluation)) {
        accept(evaluation);
        return;
      }
      if (++a_.failures > most_failures) {
        stall();
      }
      a_.region.restart(a_.gradient);
    }
    aim_in_region();
  }

  void aim_in_region() {
    if (a_.region.probing()) {
      a_.heading.direction = a_.region.direction();
      move(std::sqrt(100 * problem_.epsilon() * objective_.weighting.total) / a_.region.direction_length());
    } else {
      aim({a_.region.step(), dot(a_.region.step(), a_.gradient), a_.promise});
    }
  }

  void backtrack(const Evaluation& evaluation) {
    ++a_.failures;
    a_.boost = 1;
    if (a_.escaping && a_.failures > 6) {
      a_.status = Status::converged;
    } else if (a_.failures > most_failures) {
      stall();
    } else if (a_.failures >= 2 && a_.uncorrected) {
      a_.secants.clear();
      aim(std::exchange(a_.uncorrected, {}).value());
    } else {
      // The maximum of the parabola through the value and slope here and the value there.
      const double expected = a_.length * a_.heading.slope;
      const double ratio = expected / (2 * (expected - gain(evaluation)));
      move(a_.length * (evaluation.finite() ? std::clamp(ratio, a_.escaping ? 0.3 : 0.1, 0.5) : 0.1));
    }
  }

  void stall() {
    a_.status = a_.promise < std::fmax(unnoticeable_gain * unit(), noise()) ? Status::converged : Status::stalled;
  }

  void accept(const Evaluation& evaluation) {
    const bool gained = a_.theta.empty() || gain(evaluation) > noise();
    const Vector old_weights = a_.health.weights;
    if (evaluation.request().curvature == Curvature::scoring) {
      a_.health = assess_health(objective_, a_.trial, evaluation);
    }
    const Penaliser penaliser(problem_, a_.health.weights);
    Vector gradient = gradient_at_trial(evaluation, penaliser);
    if (!a_.theta.empty()) {
      follow_step();
      remember(gradient, penaliser, old_weights);
      ++a_.iterations;
    }
    record(evaluation);
    a_.theta = a_.trial;
    a_.failures = 0;
    a_.escaping = false;
    a_.value = evaluation.value() - penaliser.value(a_.theta);
    a_.credit = credit(penaliser);
    a_.gradient = std::move(gradient);
    if (a_.health.collapse != Collapse::none) {
      give_up_component(evaluation);
      return;
    }

    Heading heading;
    if (settings_.method == Method::newton) {
      heading = newton_heading(evaluation, penaliser);
    } else if (settings_.method == Method::lbfgs && problem_.plain() && problem_.penalties.empty() &&
               problem_.layout.entropy == 0) {
      heading = corrected(a_.theta, penaliser, [&](Vector& x) { scale(x, identity_scale()); });
    } else {
      heading = em_heading(a_.theta, evaluation, penaliser);
    }
    a_.promise = heading.promise;
    a_.idle = gained || a_.promise < 0.9 * a_.least_promise ? 0 : a_.idle + 1;
    a_.least_promise = std::fmin(a_.least_promise, a_.promise);
    if (settings_.method == Method::trust_region) {
      a_.region.start(metric_, a_.gradient, std::sqrt(objective_.weighting.total));
      aim_in_region();
    } else if (settings_.method == Method::descent || settings_.method == Method::conjugate) {
      aim(a_.conjugation.next(heading, a_.gradient, step_, slope_before_, settings_.method == Method::conjugate));
    } else {
      aim(std::move(heading));
    }
    if (is_plain_em()) {
      use_closed_forms(a_.theta, evaluation, a_.heading.direction);
    }
    decide();
  }

  [[nodiscard]] bool is_plain_em() const {
    return settings_.method == Method::em ||
           (settings_.method == Method::accelerated_em && a_.iterations < plain_em_steps);
  }

  /// Notes the step to the trial, and carries what is remembered to its end. Accelerated EM lets vectors keep their
  /// coordinates from frame to frame, which costs nothing and differs only by a small rotation.
  void follow_step() {
    if (a_.emptying) {
      return;  // No step led there.
    }
    const bool flat = problem_.manifold.flat();
    step_ = flat ? a_.trial : Vector(a_.trial.size());
    add_scaled(step_, flat ? -1 : a_.length, flat ? a_.theta : a_.heading.direction);
    slope_before_ = dot(step_, a_.gradient);
    if (flat || (settings_.method != Method::lbfgs && settings_.method != Method::conjugate)) {
      return;
    }
    std::vector<Vector*> steps{&step_};
    std::vector<Vector*> gradients{&a_.gradient};
    for (Ascent::Secant& secant : a_.secants) {
      steps.push_back(&secant.step);
      gradients.push_back(&secant.fall);
    }
    if (!a_.conjugation.direction.empty()) {
      steps.push_back(&a_.conjugation.direction);
      gradients.push_back(&a_.conjugation.gradient);
    }
    problem_.manifold.transport(a_.theta, Vector(step_), steps, gradients);
  }

  [[nodiscard]] double credit(const Penaliser& penaliser) const {
    double sum = 0;
    for (std::size_t index = 0; index < problem_.penalties.size(); ++index) {
      const Penalty& penalty = problem_.penalties[index];
      if (problem_.strengths.of[index].relative) {
        const auto slopes = std::ranges::count_if(
            penalty.parameters, [&](int parameter) { return penalty.term->sparse() && a_.theta[parameter] != 0; });
        sum += penaliser.value(index, a_.theta) -
               0.5 * unit() * std::log(1 + objective_.weighting.total) * static_cast<double>(slopes);
      }
    }
    return sum;
  }

  /// A component that the entropy penalty empties passes through a collapse on its way. So it is emptied at once, and
  /// the ascent starts again from there.
  void give_up_component(const Evaluation& evaluation) {
    int left = 0;
    for (int k = 0; k < problem_.k() && evaluation.request().curvature == Curvature::scoring; ++k) {
      left += is_emptied(problem_, evaluation, k) ? 0 : 1;
    }
    if (problem_.layout.entropy == 0 || left < 2 || ++a_.iterations >= settings_.max_iterations) {
      a_.status = Status::collapsed;
      return;
    }
    Vector coefficients = problem_.map.to_engine(a_.theta);
    coefficients[problem_.layout.predictors[problem_.layout.first_logit() + a_.health.suspect].first_coefficient] -= 60;
    a_.trial = problem_.project(std::move(coefficients));
    a_.emptying = true;
    a_.secants.clear();
    a_.conjugation = {};
    a_.least_promise = HUGE_VAL;
  }

  /// All that are movable, but a lasso's lasting zeros and the parameters of emptied components. Empty stands for all.
  [[nodiscard]] std::vector<bool> free_parameters(const Vector& theta, const Evaluation& scoring,
                                                  const Penaliser& penaliser) const {
    if (penaliser.groups().empty() && problem_.layout.entropy == 0) {
      return movable();
    }
    std::vector<bool> free = working_set(penaliser, theta, a_.gradient);
    std::ranges::transform(free, movable(), free.begin(), std::logical_and());
    const auto emptied = [&](int predictor) {
      return is_emptied(problem_, scoring, problem_.structure.roles[predictor].component);
    };
    for (int parameter = 0; parameter < problem_.map.size() && problem_.layout.entropy > 0; ++parameter) {
      free[parameter] = free[parameter] && !std::ranges::all_of(problem_.map.reported()[parameter].predictors, emptied);
    }
    return free;
  }

  Heading em_heading(const Vector& theta, const Evaluation& scoring, const Penaliser& penaliser) {
    if (std::vector<bool> free = free_parameters(theta, scoring, penaliser); free != a_.free) {
      a_.free = std::move(free);
      a_.secants.clear();
    }
    metric_ = std::make_shared<EmMetric>(problem_, theta, scoring, penaliser, a_.free);
    return corrected(theta, penaliser, [&](Vector& x) { metric_->solve(x); });
  }

  /// A secant from a point where the likelihood was far steeper can hide what is left of the gradient.
  [[nodiscard]] bool secants_mislead() const { return a_.uncorrected && a_.uncorrected->promise > 100 * tolerance(); }

  /// On many rows, curvature is dear to renew, and changes little over a few steps that gain little in each row.
  [[nodiscard]] bool information_holds() const {
    const Row rows = objective_.engine.rows();
    const auto since = a_.trace | std::views::reverse | std::views::take(a_.information_age + 1);
    const auto near = [&](const TraceEntry& entry) {
      return entry.rows != rows || a_.trace.back().loglik - entry.loglik < 0.02 * objective_.weighting.total;
    };
    return rows >= std::max<Row>(10'000, 200 * Row{problem_.map.size()}) && a_.information_age <= 12 &&
           a_.information->definite() && !secants_mislead() && std::ranges::all_of(since, near);
  }

  void decide() {
    const bool newton = settings_.method == Method::newton;
    if (a_.promise < tolerance() && settings_.method == Method::accelerated_em && secants_mislead()) {
      a_.secants.clear();
      aim(std::exchange(a_.uncorrected, {}).value());
      a_.promise = a_.heading.promise;
    }
    if (a_.promise < tolerance()) {
      if (newton && settings_.confirms && a_.information_age > 0 && !information_holds()) {
        a_.information.reset();  // Only fresh curvature can confirm it.
      } else if (std::optional<Vector> upward = newton ? a_.information->upward_direction() : std::nullopt) {
        scale(*upward, dot(*upward, a_.gradient) < 0 ? -1 : 1);
        a_.uncorrected.reset();
        a_.escaping = true;
        const double slope = dot(*upward, a_.gradient);
        aim({std::move(*upward), slope});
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

  Heading newton_heading(const Evaluation& evaluation, const Penaliser& penaliser) {
    ++a_.information_age;
    if (evaluation.request().curvature == Curvature::observed) {
      a_.information = newton_metric(objective_, a_.theta, a_.health, evaluation);
      a_.information_age = 0;
      a_.secants.clear();
    }
    return corrected(a_.theta, penaliser, [&](Vector& x) { a_.information->solve(x); });
  }

  [[nodiscard]] double identity_scale() const {
    if (a_.secants.empty()) {
      return 1 / std::fmax(objective_.weighting.total, std::sqrt(dot(a_.gradient, a_.gradient)));
    }
    const Ascent::Secant& latest = a_.secants.back();
    return latest.product / dot(latest.fall, latest.fall);
  }

  /// Relative strengths follow the scales. A secant includes their change, or steps would overshoot it and oscillate.
  void remember(const Vector& gradient, const Penaliser& penaliser, const Vector& old_weights) {
    const bool conjugates = settings_.method >= Method::descent && settings_.method <= Method::trust_region;
    if (std::exchange(a_.emptying, false) || is_plain_em() || conjugates) {
      return;
    }
    Ascent::Secant secant{step_, a_.gradient};
    add_scaled(secant.fall, -1, gradient);
    if (problem_.sparse()) {
      penaliser.add_lasso_slopes(a_.trial, 1, secant.fall);
      Penaliser(problem_, old_weights).add_lasso_slopes(a_.trial, -1, secant.fall);
    }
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

  /// The step of a metric that the secants correct. That of the metric alone is kept to fall back on.
  template <class Solve>
  Heading corrected(const Vector& theta, const Penaliser& penaliser, Solve solve) {
    a_.uncorrected.reset();
    if (!a_.secants.empty()) {
      a_.uncorrected = proximal_step(penaliser, theta, a_.gradient, a_.free, solve);
    }
    return proximal_step(penaliser, theta, a_.gradient, a_.free, [&](Vector& x) { two_loops(x, solve); });
  }

  /// The recursion of L-BFGS.
  template <class Solve>
  void two_loops(Vector& x, Solve solve) const {
    double along[remembered_secants];
    for (std::size_t i = a_.secants.size(); i-- > 0;) {
      along[i] = dot(a_.secants[i].step, x) / a_.secants[i].product;
      add_scaled(x, -along[i], a_.secants[i].fall);
    }
    solve(x);
    for (std::size_t i = 0; i < a_.secants.size(); ++i) {
      add_scaled(x, along[i] - dot(a_.secants[i].fall, x) / a_.secants[i].product, a_.secants[i].step);
    }
  }

  /// How far along a direction the predictors' limits let a step go, up to `length`.
  [[nodiscard]] double allowed_length(const Vector& from, const Vector& direction, double length) const {
    const Vector coefficients = problem_.map.to_engine(from);
    const Vector change = problem_.map.change_in_engine(direction);
    for (int predictor = 0; predictor < problem_.layout.predictors.size(); ++predictor) {
      if (!problem_.has_units(predictor)) {
        length = std::fmin(length, step_limit(problem_, predictor, coefficients) / problem_.size_of(predictor, change));
      }
    }
    return length;
  }

  /// Starts a line search. A longer step than the full one would carry a lasso's slopes past their zeros.
  void aim(Heading heading) {
    a_.heading = std::move(heading);
    move(allowed_length(a_.theta, a_.heading.direction, problem_.sparse() ? 1 : a_.boost));
  }

  void move(double length) {
    a_.length = length;
    a_.trial = problem_.manifold.move(a_.theta, a_.heading.direction, length);
  }

  Ascent& a_;
  const Likelihood& objective_;
  const Problem& problem_;
  const AscentSettings& settings_;
  Vector step_;  ///< That led to the trial, once it is accepted, and its product with the gradient before it.
  double slope_before_ = 0;
  std::shared_ptr<const EmMetric> metric_;
};

}  // namespace

void step(Ascent& ascent, const Likelihood& objective, const AscentSettings& settings, const Evaluation& evaluation) {
  Stepper(ascent, objective, settings).take(evaluation);
}

}  // namespace cumix
