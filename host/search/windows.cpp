#include "host/search/windows.hpp"

#include <algorithm>

#include "host/search/folds.hpp"
#include "host/solvers/refit.hpp"

namespace cumix {
namespace {

/// By penalty, for the kernel terms.
using AllBins = std::map<int, Bins>;

AllBins read_all_bins(const Likelihood& data, const Vector& theta, const Evaluation& scoring) {
  AllBins all;
  for (int index = 0; index < data.problem.penalties.size(); ++index) {
    if (const Penalty& penalty = data.problem.penalties[index]; penalty.is_kernel()) {
      all.emplace(index, read_bins(data.problem, penalty, theta, scoring, data.weighting.unit()));
    }
  }
  return all;
}

/// Fewer if the caller asks to stop.
std::vector<AllBins> bins_of_folds(const Likelihood& data, const Vector& theta, const Options& options) {
  const Engine& engine = data.engine;
  const Folds folds(engine, engine.shuffled_rows({options.seed, Purpose::folds}, unit_count(engine)), options,
                    Folds::Copies::together);
  std::vector<AllBins> held_out;
  for_each_batch(
      data, weight_slot(engine), options.folds, folds.keeping(true), [&](Likelihood& batch, int first, int count) {
        std::vector<Point> points(count);
        for (int variant = 0; variant < count; ++variant) {
          points[variant] = {&theta, variant};
        }
        held_out.resize(first + count);
        batch.evaluate(points, health_request, search_smoothing, [&](std::size_t variant, const Evaluation& scoring) {
          held_out[first + variant] = read_all_bins(data, theta, scoring);
        });
      });
  return held_out;
}

/// A scale or a rate that followed a lone row would go to zero.
bool is_wary(const Problem& problem, const Curve& curve) {
  const int predictor = problem.penalties[curve.penalties[0]].predictors[0];
  return !problem.has_units(predictor) || problem.structure.roles[predictor].parameter > 0;
}

double best_size(const Likelihood& data, const Curve& curve, const AllBins& whole, const std::vector<AllBins>& folds) {
  const PenalisedTerm& term = *data.problem.penalties[curve.penalties[0]].term;
  const Vector sizes = candidate_sizes(term);
  const Vector centring = centring_of(data.problem.penalties[curve.penalties[0]]);
  Vector gains(sizes.size());
  const auto points = static_cast<double>(term.scales.size());
  for_each_index(sizes.size(), 20 * points * points, data.threads, [&](std::size_t candidate) {
    for (const int index : curve.penalties) {
      const KernelSmoother smoother(term, sizes[candidate], whole.at(index).rows, is_wary(data.problem, curve));
      for (const AllBins& fold : folds) {
        Bins training = whole.at(index);
        training.add(-1, fold.at(index));
        Vector values = smoother(training);
        add_scaled(values, curve.sets_level ? 0 : -dot(centring, values), Vector(values.size(), 1));
        gains[candidate] += fold.at(index).gain(values);
      }
    }
  });
  return sizes[std::ranges::max_element(gains) - gains.begin()];
}

}  // namespace

Smoothers choose_windows(Problem& problem, Likelihood& data, const Vector& theta, const Options& options) {
  const AllBins whole = read_all_bins(data, theta, data.evaluate(theta, health_request, search_smoothing));
  std::vector<AllBins> folds;
  Smoothers smoothers;
  for (const Curve& curve : find_curves(problem)) {
    const PenalisedTerm& term = *problem.penalties[curve.penalties[0]].term;
    if (!term.window.size && folds.empty()) {
      folds = bins_of_folds(data, theta, options);
    }
    const double size = term.window.size ? *term.window.size : best_size(data, curve, whole, folds);
    for (const int index : curve.penalties) {
      problem.strengths.of[index].window = size;
      smoothers.try_emplace(index, term, size, whole.at(index).rows, is_wary(problem, curve));
    }
  }
  return smoothers;
}

}  // namespace cumix
