#include <fmt/format.h>

#include <map>
#include <ranges>

#include "host/api/selection.hpp"
#include "host/search/race.hpp"
#include "host/search/split_merge.hpp"
#include "host/search/strengths.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {
namespace {

/// One number of components on a sample of the rows, where moves are made and raced.
struct Workshop {
  Workshop(const Loaded& loaded, int k, std::uint64_t seed)
      : posed(prepared(loaded.pose(k))),
        sample(*posed.objective, sample_rows(*posed.problem, posed.objective->engine), {seed, Purpose::subsample}),
        sketcher(sample) {}

  static Posed prepared(Posed posed) {
    posed.problem->strengths = starting_strengths(*posed.problem, posed.objective->weighting, Suppleness::stiff);
    return posed;
  }

  Posed posed;
  Sample sample;
  Sketcher sketcher;
};

class Competition {
 public:
  Competition(const Loaded& loaded, int most, const Options& options)
      : loaded_(loaded),
        most_(most),
        options_(options),
        rough_(default_solver(options)),
        best_(find_maximum(loaded.pose(1), rough_, {})),
        best_score_(score(best_)) {}

  Found run() {
    do {
      bool splitting = true;
      for (int failures = 0; failures < 2;) {
        const bool improved = splitting ? try_to_split() : try_to_merge();
        failures = improved ? 0 : failures + 1;
        splitting = splitting == improved;
      }
    } while (look_further());
    return finish();
  }

 private:
  /// Moves are judged by the default solver, whichever makes the fit in the end.
  static Options default_solver(Options options) {
    options.solver = "auto";
    options.starts = 0;
    return options;
  }

  [[nodiscard]] int k() const { return best_.maximum.summary.k; }

  /// Smaller is better. Notes the fit in the table.
  double score(const Found& found) {
    SelectionRow row = row_of(found.maximum.summary);
    const auto [known, fresh] = rows_.try_emplace(row.k, row);
    if (options_.criterion == "cv") {
      row.cv_loglik = fresh ? validate_afresh(found, {}, rough_).loglik : known->second.cv_loglik;
    }
    if (row.loglik >= known->second.loglik) {
      known->second = row;
    }
    return criterion_of(row, options_.criterion) + 2 * found.maximum.charge;
  }

  bool offer(int components, const Options& options, Hints hints) {
    try {
      Found found = find_maximum(loaded_.pose(components), options, std::move(hints));
      const double own = score(found);
      if (own < best_score_ - 0.05 * found.posed.objective->weighting.unit() && !loaded_.watch().stopped()) {
        challenger_ = std::move(found);
        best_score_ = own;
      }
    } catch (const NoFitError&) {
      return false;
    }
    return challenger_.has_value();
  }

  /// The fit that moves start from stays in place until they are done with it.
  bool crown(bool improved) {
    if (improved) {
      best_ = std::exchange(challenger_, {}).value();
    }
    return improved;
  }

  /// Races the starts of one move on the sample, and takes the winner to all rows.
  bool judge(Workshop& workshop, std::vector<Vector> starts) {
    ++moves_;
    std::vector<Candidate> field;
    std::ranges::transform(starts, std::back_inserter(field),
                           [](Vector& start) { return Candidate{Ascent(std::move(start))}; });
    AscentSettings settings = Solver(rough_).racing;
    settings.tolerance = 0.05;
    settings.max_iterations = std::min(settings.max_iterations, 40);
    const RaceResult result = race(std::move(field), workshop.sample.objective(), settings, 1);
    return !result.finished.empty() &&
           offer(workshop.posed.problem->k(), rough_, {.start = result.finished[0].ascent.theta, .rough = true});
  }

  bool try_to_split() {
    if (k() >= most_ || loaded_.watch().stopped()) {
      return false;
    }
    loaded_.watch().announce(0.1, fmt::format("splitting {} components", k()));
    Workshop larger(loaded_, k() + 1, options_.seed);
    return crown(try_splits(larger.sketcher, *best_.posed.problem, best_.maximum.theta, options_.seed,
                            [&](std::vector<Vector> starts) { return judge(larger, std::move(starts)); }));
  }

  bool try_to_merge() {
    if (k() == 1 || loaded_.watch().stopped()) {
      return false;
    }
    const Workshop current(loaded_, k(), options_.seed);
    Workshop smaller(loaded_, k() - 1, options_.seed);
    return crown(try_merges(current.sketcher, best_.maximum.theta, smaller.sample.objective(),
                            [&](std::vector<Vector> starts) { return judge(smaller, std::move(starts)); }));
  }

  /// Evenly spread clusters can hide from every single split, and ranked moves can miss the one that is needed. So
  /// before it ends, short searches from new starts try some larger numbers.
  bool look_further() {
    Options brief = rough_;
    brief.solver = "em";
    brief.starts = 10;
    brief.tolerance = 0.05;
    brief.max_iterations = std::min(brief.max_iterations, 40);
    for (const int components : {k() + 1, k() + 3, 2 * k() + 6}) {
      Hints hints{.rough = true};
      if (components == k() + 1) {
        hints = {std::nullopt, best_.posed.problem.get(), best_.maximum.theta, true};
      }
      if (components <= most_ && !loaded_.watch().stopped() && crown(offer(components, brief, std::move(hints)))) {
        return true;
      }
    }
    return false;
  }

  Found finish() {
    Found found = find_maximum(loaded_.pose(k()), options_, {best_.maximum.theta});
    remove_light_components(loaded_, options_, found);
    Summary& summary = found.maximum.summary;
    const std::optional<double> held_out = rows_[k()].cv_loglik;
    rows_[summary.k] = row_of(summary);
    rows_[summary.k].cv_loglik = summary.k == k() ? held_out : std::nullopt;
    summary.criterion = options_.criterion;
    summary.selection.assign_range(rows_ | std::views::values);
    summary.search.moves += moves_;
    if (k() == most_) {
      summary.warnings.push_back(
          fmt::format("the best k is the largest that was allowed, {}; a larger one may be better", most_));
    }
    return found;
  }

  const Loaded& loaded_;
  int most_;
  const Options& options_;
  Options rough_;
  std::map<int, SelectionRow> rows_;  ///< The best fit of each k that was tried.
  Found best_;
  double best_score_;
  std::optional<Found> challenger_;
  int moves_ = 0;
};

}  // namespace

Found select_by_moves(const Loaded& loaded, int most, const Options& options) {
  if (loaded.has_kernels()) {
    throw InputError("kernel() cannot be used with -k auto; give a range, as in -k 1:5");
  }
  return Competition(loaded, most, options).run();
}

}  // namespace cumix
