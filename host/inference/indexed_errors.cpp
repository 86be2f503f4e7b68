#include "host/inference/indexed_errors.hpp"

#include <algorithm>
#include <cmath>

#include <ranges>
#include "host/inference/coefficients.hpp"
#include "host/solvers/local_model.hpp"

namespace cumix {
namespace {

/// Solves (J + S) x = b for several b at once. A product with J is a difference of gradients, and so one pass.
class ConjugateGradients {
 public:
  ConjugateGradients(Likelihood& data, const Vector& theta, const Health& health, const BlockMetric& preconditioner)
      : data_(data),
        theta_(theta),
        health_(health),
        penaliser_(data.problem, health.weights),
        preconditioner_(preconditioner),
        smoothing_(curvature_smoothing(data)),
        gradient_(data.evaluate(theta, {}, smoothing_).gradient()) {
    find_flat_predictors();
  }

  /// None for a system along which the objective is flat or curves upward.
  std::vector<std::optional<Vector>> solve(std::vector<Vector> sides) {
    std::vector<System> systems;
    for (Vector& side : sides) {
      System& system = systems.emplace_back(System{Vector(side.size()), side, std::move(side)});
      system.failed = std::ranges::any_of(flat_, [&](int parameter) { return system.residual[parameter] != 0; });
      precondition(system.direction);
      system.size = dot(system.residual, system.direction);
    }
    for (int iteration = 0; iteration < 300 && advance(systems); ++iteration) {
    }
    std::vector<std::optional<Vector>> solutions;
    for (System& system : systems) {
      const bool determined = system.solved && reach(system.x) < 100 * std::sqrt(system.variance);
      solutions.push_back(determined ? std::optional(std::move(system.x)) : std::nullopt);
    }
    return solutions;
  }

 private:
  struct System {
    Vector x;
    Vector residual;
    Vector direction;
    double size = 0;      ///< Of the residual, in the preconditioner's metric.
    double variance = 0;  ///< b'x
    bool solved = false;
    bool failed = false;
  };

  /// A shape that has run to its limit, such as the df of a t that is normal, would keep every system from a solution.
  void find_flat_predictors() {
    const std::vector<Reported>& reported = data_.problem.map.reported();
    for (int parameter = 0; parameter < reported.size(); ++parameter) {
      const int predictor = reported[parameter].predictors[0];
      if (reported[parameter].column != Reported::intercept ||
          data_.problem.structure.roles[predictor].extra == Role::Extra::rho || data_.problem.has_units(predictor)) {
        continue;
      }
      const Vector moved = data_.problem.manifold.move_along(theta_, parameter, 0.1);
      const double fall = gradient_[parameter] - data_.evaluate(moved, {}, smoothing_).gradient()[parameter];
      for (int other = 0; other < reported.size() && fall < 1e-4 * data_.weighting.unit(); ++other) {
        if (reported[other].predictors[0] == predictor) {
          flat_.push_back(other);
        }
      }
    }
  }

  void precondition(Vector& x) const {
    const auto hold = [&](int parameter) { x[parameter] = 0; };
    std::ranges::for_each(flat_, hold);
    preconditioner_.solve(x);
    std::ranges::for_each(flat_, hold);
  }

  /// The largest root mean square change of a predictor, in units of its component's scale.
  [[nodiscard]] double reach(const Vector& step) const {
    const Vector change = data_.problem.map.change_in_engine(step);
    double largest = 1e-300;
    for (int predictor = 0; predictor < health_.precisions.size(); ++predictor) {
      largest = std::fmax(largest, data_.problem.size_of(predictor, change) * std::sqrt(health_.precisions[predictor]));
    }
    return largest;
  }

  bool advance(std::vector<System>& systems) {
    std::vector<System*> running;
    std::vector<Vector> moved;
    Vector lengths;
    for (System& system : systems) {
      if (!system.solved && !system.failed) {
        running.push_back(&system);
        lengths.push_back(10 * std::sqrt(data_.problem.epsilon()) / reach(system.direction));
        moved.push_back(data_.problem.manifold.move(theta_, system.direction, lengths.back()));
      }
    }
    std::vector<Point> points(moved.size());
    std::ranges::transform(moved, points.begin(), [](const Vector& theta) { return Point{&theta}; });
    data_.evaluate(points, {}, smoothing_, [&](std::size_t index, const Evaluation& evaluation) {
      Vector product = gradient_;
      add_scaled(product, -1, evaluation.gradient());
      scale(product, 1 / lengths[index]);
      step(*running[index], std::move(product));
    });
    return !running.empty();
  }

  void step(System& system, Vector product) const {
    penaliser_.each_curvature(theta_, data_.weighting.total, [&](int row, int column, double value) {
      product[row] += value * system.direction[column];
    });
    const double length = system.size / dot(product, system.direction);
    system.failed = !(length > 0 && length < 1e12);
    add_scaled(system.x, length, system.direction);
    add_scaled(system.residual, -length, product);
    system.variance += length * system.size;
    Vector next = system.residual;
    precondition(next);
    const double size = dot(system.residual, next);
    add_scaled(next, size / system.size, system.direction);
    system.direction = std::move(next);
    system.size = size;
    system.solved = !system.failed && size < 1e-7 * system.variance;
  }

  Likelihood& data_;
  const Vector& theta_;
  const Health& health_;
  Penaliser penaliser_;
  const BlockMetric& preconditioner_;
  double smoothing_;
  Vector gradient_;
  std::vector<int> flat_;  ///< Parameters that are held.
};

/// The M-step's weights leave out what joins a level to another factor's, and to other components.
void add_level_errors(const Problem& problem, const LocalModel::Estimate& estimate, double level, Summary& summary) {
  for (int parameter = 0; parameter < problem.map.size(); ++parameter) {
    const Reported& entry = problem.map.reported()[parameter];
    const Affine& value = problem.map.user()[entry.coefficients[0]];
    const bool alone = problem.components() == 1 && problem.layout.predictors[entry.predictors[0]].indexed.size() == 1;
    if (entry.factor != nullptr && (entry.factor->random || (alone && !entry.factor->has_constant))) {
      const double error = std::fabs(value.terms[0].weight) * std::sqrt(estimate.covariance(parameter, parameter));
      const bool flat = !problem.has_units(entry.predictors[0]) && !entry.factor->random && error > 100;
      set_error(summary.coefficients[parameter], flat ? NAN : error, level);
    }
  }
}

}  // namespace

void add_indexed_errors(Likelihood& data, const Vector& theta, const Options& options, Fitted& fitted) {
  const Problem& problem = data.problem;
  const Health health = health_at(data, theta);
  const LocalModel::Estimate estimate = LocalModel(data, theta, health, true).at({problem, health.weights});
  add_level_errors(problem, estimate, options.level, fitted.summary);

  const std::vector<int>& covered = fitted.covered;
  const auto gradient_of = [&](std::size_t i) { return coefficient_gradient(problem, theta, covered[i]); };
  fitted.covariance.assign(covered.size() * (covered.size() + 1) / 2, NAN);
  std::vector<std::size_t> wanted;
  for (std::size_t i = 0; i < covered.size(); ++i) {
    if (!is_selected(fitted.summary.coefficients[covered[i]]) && !is_frozen(problem, covered[i])) {
      wanted.push_back(i);
    }
  }
  ConjugateGradients solver(data, theta, health, *estimate.metric);
  std::vector<std::size_t> found;
  constexpr std::size_t batch = 16;
  for (std::size_t first = 0; first < wanted.size(); first += batch) {
    auto sides = wanted | std::views::drop(first) | std::views::take(batch) | std::views::transform(gradient_of) |
                 std::ranges::to<std::vector>();
    const std::vector<std::optional<Vector>> solutions = solver.solve(std::move(sides));
    for (std::size_t s = 0; s < solutions.size(); ++s) {
      if (const std::optional<Vector>& x = solutions[s]) {
        const std::size_t i = found.emplace_back(wanted[first + s]);
        for (const std::size_t j : found) {
          fitted.covariance[i * (i + 1) / 2 + j] = dot(gradient_of(j), *x);
        }
        set_error(fitted.summary.coefficients[covered[i]], std::sqrt(dot(gradient_of(i), *x)), options.level);
      }
    }
  }
}

}  // namespace cumix
