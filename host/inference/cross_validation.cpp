#include "host/inference/cross_validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cumix/error.hpp"
#include "host/search/folds.hpp"
#include "host/search/race.hpp"
#include "host/search/starts.hpp"
#include "host/solvers/refit.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {
namespace {

/// Starts made from the rows that a fold leaves for training.
std::vector<Vector> starts_without(const Likelihood& data, const Folds& folds, int fold, const CrossValidation& smaller,
                                   const Options& options) {
  const Engine& engine = data.engine;
  std::vector<Row> kept;
  const auto reweighted = engine.vary(weight_slot(engine), 1, [&](int /*only*/, std::span<double> weights) {
    folds.keeping(false)(fold, weights);
    for (Row unit = 0; unit < unit_count(engine); ++unit) {
      if (weights[unit_start(engine, unit)] > 0) {
        kept.push_back(unit);
      }
    }
  });
  if (kept.empty()) {
    return {};
  }
  const auto training = gather_units(*reweighted, kept, Vector(kept.size(), 1));
  const Sample sample(Likelihood(data.problem, *training, data.threads, data.weighting), training->rows(), {});
  const Sketcher sketcher(sample);
  const int components = data.problem.components();
  const int count = components == 1 ? 1 : options.starts > 0 ? options.starts : 8 + 2 * components;
  std::vector<Vector> starts = make_starts(sketcher, options.seed, 0, count);
  if (!smaller.thetas.empty() && smaller.problem->components() + 1 == components) {
    std::ranges::move(make_splits(sketcher, *smaller.problem, smaller.thetas[fold], options.seed, count / 2),
                      std::back_inserter(starts));
  }
  return starts;
}

/// Races each fold's starts on its training rows, all folds in the same passes. Empty if one has no valid fit.
std::vector<Vector> fit_folds(const Likelihood& data, const Folds& folds,
                              const std::function<std::vector<Vector>(int)>& starts_of, const AscentSettings& settings,
                              int count) {
  std::vector<Vector> thetas;
  for_each_batch(data, weight_slot(data.engine), count, folds.keeping(false),
                 [&](Likelihood& batch, int first, int variants) {
                   std::vector<std::vector<Candidate>> heats(variants);
                   for (int variant = 0; variant < variants; ++variant) {
                     for (Vector& start : starts_of(first + variant)) {
                       heats[variant].push_back({Ascent(std::move(start), variant)});
                     }
                   }
                   for (const RaceResult& result : race(std::move(heats), batch, settings, 2)) {
                     if (!result.finished.empty()) {
                       thetas.push_back(result.finished[0].ascent.theta);
                     }
                   }
                 });
  return thetas.size() == count ? thetas : std::vector<Vector>();
}

}  // namespace

CrossValidation cross_validate(Likelihood& data, const CrossValidation& smaller, const Options& options) {
  const Engine& engine = data.engine;
  const Row units = unit_count(engine);
  if (static_cast<double>(units) * std::fmax(1, data.weighting.mean) < options.folds) {
    throw InputError(fmt::format("--folds is {}, but there are only {} {}", options.folds, units, unit_noun(engine)));
  }
  std::vector<Row> order = engine.shuffled_rows({options.seed, Purpose::folds}, units);
  const Folds folds(engine, order, options);

  // The search runs on the units that were dealt first, and its winners are then refitted on all.
  order.resize(std::clamp<Row>(divide_up(units * sample_rows(data.problem, engine), engine.rows()), 1, units));
  const auto part = gather_units(engine, order, {});
  const Likelihood sample(data.problem, *part, data.threads, data.weighting);
  std::iota(order.begin(), order.end(), 0);
  const Folds sample_folds(*part, order, options);
  AscentSettings settings = Solver(options).racing;
  CrossValidation result{&data.problem, {}, -std::numeric_limits<double>::max()};
  const std::vector<Vector> found = fit_folds(
      sample, sample_folds, [&](int fold) { return starts_without(sample, sample_folds, fold, smaller, options); },
      settings, options.folds);
  settings.tolerance = std::fmax(options.tolerance, 1e-6);
  if (!found.empty()) {
    result.thetas =
        fit_folds(data, folds, [&](int fold) { return std::vector<Vector>{found[fold]}; }, settings, options.folds);
  }
  if (result.thetas.empty()) {
    return result;
  }

  Vector held_out(options.folds);
  for_each_batch(data, weight_slot(engine), options.folds, folds.keeping(true),
                 [&](Likelihood& batch, int first, int count) {
                   std::vector<Point> points(count);
                   for (int variant = 0; variant < count; ++variant) {
                     points[variant] = {&result.thetas[first + variant], variant};
                   }
                   batch.evaluate(points, {}, 0, [&](std::size_t variant, const Evaluation& evaluation) {
                     held_out[first + variant] = evaluation.log_likelihood();
                   });
                 });
  if (const double total = std::accumulate(held_out.begin(), held_out.end(), 0.0);
      std::isfinite(total) && !data.problem.stopped()) {
    result.loglik = data.user_scale(total, data.weighting.total);
  }
  return result;
}

}  // namespace cumix
