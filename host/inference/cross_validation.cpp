#include "host/inference/cross_validation.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "cumix/error.hpp"
#include "host/solvers/refit.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {

double cross_validated_loglik(Objective& data, const Vector& theta, const Options& options) {
  const Engine& engine = data.engine;
  const Row units = unit_count(engine);
  if (units < options.folds) {
    throw InputError(fmt::format("--folds is {}, but there are only {} {}", options.folds, units,
                                 engine.group_starts().empty() ? "rows" : "groups"));
  }
  std::vector<int> fold_of(units);
  int dealt = 0;
  for (const Row unit : engine.shuffled_rows({options.seed, Purpose::folds}, units)) {
    fold_of[unit] = std::exchange(dealt, (dealt + 1) % options.folds);
  }
  const auto keeping = [&](bool held_out) {
    return [&, held_out](int fold, std::span<double> weights) {
      weigh_units(engine, weights,
                  [&](Row unit, double weight) { return (fold_of[unit] == fold) == held_out ? weight : 0; });
    };
  };

  AscentSettings settings = Solver(options).racing;
  settings.tolerance = 1e-3;
  const Refitter refitter(data, theta, settings);
  std::vector<Vector> thetas;
  for_each_batch(data, weight_slot(engine), options.folds, keeping(false),
                 [&](Objective& batch, int /*first*/, int count) {
                   // A fold that collapses is judged as it was then, and does as badly as it deserves.
                   for (const Ascent& ascent : refitter.run(batch, count)) {
                     thetas.push_back(ascent.theta.empty() ? theta : ascent.theta);
                   }
                 });

  Vector held_out(options.folds);
  for_each_batch(data, weight_slot(engine), options.folds, keeping(true), [&](Objective& batch, int first, int count) {
    std::vector<Point> points(count);
    for (int variant = 0; variant < count; ++variant) {
      points[variant] = {&thetas[first + variant], variant};
    }
    batch.evaluate(points, {}, 0, [&](std::size_t variant, const Evaluation& evaluation) {
      held_out[first + variant] = evaluation.log_likelihood();
    });
  });
  const double total = std::accumulate(held_out.begin(), held_out.end(), 0.0);
  return std::isfinite(total) ? data.user_scale(total, data.weighting.total) : -std::numeric_limits<double>::max();
}

}  // namespace cumix
