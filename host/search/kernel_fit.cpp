#include "host/search/kernel_fit.hpp"

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "host/model/stand_ins.hpp"
#include "host/search/windows.hpp"
#include "host/solvers/local_model.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {
namespace {

void describe_curves(Problem& problem, Likelihood& data, const Ascent& ascent, const Smoothers& smoothers) {
  const Vector shares = observed_shares(data, ascent.theta, ascent.health);
  const Evaluation scoring = data.evaluate(ascent.theta, health_request, curvature_smoothing(data));
  for (const auto& [index, smoother] : smoothers) {
    const Penalty& penalty = problem.penalties[index];
    const Bins bins = read_bins(problem, penalty, ascent.theta, scoring, data.weighting.unit());
    Strength& strength = problem.strengths.of[index];
    strength.df = std::fmax(0, smoother.trace(bins) - 1) * penalty.share;
    strength.errors = smoother.variances(bins, centring_of(penalty));
    const double factor = variance_factor(problem, penalty, ascent.theta, shares);
    for (double& entry : strength.errors) {
      entry = std::sqrt(std::fmax(0, entry) * factor);
    }
  }
}

}  // namespace

SearchResult fit_kernel_terms(Problem& problem, const Problem& skeleton, SearchResult start, Likelihood& data,
                              const Options& options) {
  take_strengths(problem, skeleton);
  const Solver solver(options);
  Ascent ascent({});
  ascent.theta = from_skeleton(problem, skeleton, start.best.theta);
  Smoothers smoothers;
  // The second choice of windows no longer leans on the smooths.
  for (const AscentSettings settings :
       {AscentSettings{.tolerance = 0.02, .max_iterations = std::min(100, options.max_iterations / 2)},
        AscentSettings{.tolerance = std::fmax(options.tolerance, 1e-6), .max_iterations = options.max_iterations}}) {
    problem.announce(0.85, "backfitting the kernel terms");
    smoothers = choose_windows(problem, data, ascent.theta, options);
    score_locally(ascent, data, smoothers, settings);
    if (!ascent.alive()) {
      throw NoFitError(
          "no valid fit: a component collapsed under its kernel terms; give them wider windows, or use s() or a "
          "smaller -k");
    }
  }
  describe_curves(problem, data, ascent, smoothers);
  start.report.iterations = ascent.iterations;
  start.report.stop_reason = ascent.status == Status::converged
                                 ? "another sweep would move the curves by less than the tolerance"
                             : ascent.status == Status::stalled ? "no step of the curves kept the likelihood finite"
                                                                : solver.stop_reason(ascent, problem);
  start.settled = start.settled || std::ranges::all_of(problem.penalties, &Penalty::is_kernel);
  start.best = std::move(ascent);
  return start;
}

}  // namespace cumix
