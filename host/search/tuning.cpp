#include "host/search/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "cumix/error.hpp"
#include "host/search/path.hpp"
#include "host/search/strengths.hpp"
#include "host/solvers/finish.hpp"
#include "host/solvers/local_model.hpp"
#include "host/solvers/smoothness.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {
namespace {

/// Takes a maximum at the starting strengths to one at the chosen strengths.
void tune(Problem& problem, Likelihood& data, const Options& options, SearchResult& found) {
  const Solver solver(options);
  Ascent& ascent = found.best;
  problem.announce(0.8, "choosing the penalties");
  found.settled = choose_smoothness(problem, data, ascent, solver.finishing);
  for (const bool lassos : {true, false}) {
    std::ranges::move(follow_path(problem, data, ascent, solver.finishing, lassos), std::back_inserter(found.path));
  }
  if (!found.path.empty()) {
    found.settled = choose_smoothness(problem, data, ascent, solver.finishing);
  }
  Ascent finished = ascent.resumed();
  finished.iterations = 0;
  finish(finished, data, solver.finishing);
  if (!finished.alive()) {
    throw NoFitError("no valid fit: a component collapsed at the chosen penalties; use a smaller -k or fewer terms");
  }
  ascent = std::move(finished);
  found.report.iterations = static_cast<int>(ascent.trace.size()) - 1;
  found.report.stop_reason = solver.stop_reason(ascent, problem);
}

/// Stiff curves cannot follow a wiggly component, and supple ones can cross from one component to another. So a mixture
/// is searched with each, and the two are compared once they are tuned.
SearchResult best_of_tuned(Problem& problem, Likelihood& data, const Options& options, const Hints& hints) {
  const bool one_way = problem.k() == 1 || ((hints.start || problem.layout.given_slots >= 0) && options.starts <= 1);
  std::optional<std::pair<SearchResult, Strengths>> best;
  double best_bic = HUGE_VAL;
  std::exception_ptr failure;
  for (const Suppleness way : {Suppleness::supple, Suppleness::stiff}) {
    problem.strengths = starting_strengths(problem, data.weighting, way);
    try {
      SearchResult found = search(data, options, hints);
      tune(problem, data, options, found);
      if (const double bic = ranking_bic(data, found.best); !best || bic < best_bic) {
        best_bic = bic;
        best = {std::move(found), problem.strengths};
      }
    } catch (const NoFitError&) {
      failure = std::current_exception();
    }
    if (best && (one_way || problem.stopped())) {
      break;
    }
  }
  if (!best) {
    std::rethrow_exception(failure);
  }
  problem.strengths = std::move(best->second);
  return std::move(best->first);
}

SearchResult find_at_chosen_strengths(Problem& problem, const Likelihood& data, Likelihood& tuning_rows,
                                      Options options, const Hints& hints, const Finder& find) {
  if (std::ranges::none_of(problem.penalties, &Penalty::automatic)) {
    problem.strengths = starting_strengths(problem, data.weighting, Suppleness::stiff);
    return find(options, hints);
  }
  const std::string solver = std::exchange(options.solver, "auto");
  SearchResult tuned = best_of_tuned(problem, tuning_rows, options, hints);
  problem.strengths = absolute_strengths(problem, tuned.best.health.weights);
  if (solver == "auto") {
    return tuned;
  }
  options.solver = solver;
  options.starts = 0;
  SearchResult found = find(options, {tuned.best.theta});
  found.settled = tuned.settled;
  found.path = std::move(tuned.path);
  return found;
}

}  // namespace

SearchResult find_and_tune(Problem& problem, Likelihood& data, Likelihood& tuning_rows, const Options& options,
                           Hints hints, const Finder& find) {
  if (problem.penalties.empty()) {
    return find(options, std::move(hints));
  }
  SearchResult found = find_at_chosen_strengths(problem, data, tuning_rows, options, hints, find);
  centre_gate(problem, found.best.theta);
  update_df(problem, data, found.best, true);
  return found;
}

}  // namespace cumix
