#include "host/training/start_race.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/search/starts.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {
namespace {

/// Each round halves the field, and is longer than the last.
constexpr double first_round_steps = 300;
constexpr double round_growth = 1.4;
/// A sample is small, and larger batches would only make its steps dearer.
constexpr Row largest_batch = 128;

}  // namespace

StartRace::StartRace(const Sample& sample, TrainingRequest request, const Options& options, SearchReport& report)
    : sketcher_(sample),
      objective_(sample.objective()),
      options_(options),
      report_(report),
      request_(std::move(request)) {
  request_.batch_rows = std::min(request_.batch_rows, largest_batch);
}

std::vector<Vector> StartRace::run(const Hints& hints) {
  const Problem& problem = objective_.problem;
  const bool given = hints.start || problem.layout.given_slots >= 0;
  const int count = options_.starts > 0 ? options_.starts
                    : given             ? 1
                                        : default_starts(problem, sketcher_.sample.rows());
  std::vector<Runner> ranked = enter(first_starts(hints, count));
  report_.starts = count;
  if (count > 1) {
    problem.announce(0.1, fmt::format("racing {} starts", count));
    ranked = race(std::move(ranked));
    try_moves(ranked, count / 2);
  }
  std::vector<Vector> thetas(ranked.size());
  std::ranges::transform(ranked, thetas.begin(), &Runner::theta);
  return thetas;
}

std::vector<Vector> StartRace::first_starts(const Hints& hints, int count) const {
  std::vector<Vector> starts;
  if (hints.start || objective_.problem.layout.given_slots >= 0) {
    starts.push_back(hints.start ? *hints.start : start_from_shares(sketcher_));
  } else if (hints.smaller != nullptr) {
    starts = make_splits(sketcher_, *hints.smaller, hints.smaller_theta, options_.seed, count / 3);
  }
  std::ranges::move(make_starts(sketcher_, options_.seed, 0, count - static_cast<int>(starts.size())),
                    std::back_inserter(starts));
  return starts;
}

// Until an ascent has a finite value it only flattens its start, which may have left the range of a link.
std::vector<StartRace::Runner> StartRace::enter(std::vector<Vector> starts) {
  std::vector<Runner> field;
  for (Vector& start : starts) {
    Ascent ascent(std::move(start));
    Ascent* const only = &ascent;
    while (ascent.theta.empty() && ascent.status == Status::running) {
      cumix::advance({&only, 1}, objective_, {.method = Method::lbfgs, .smoothing = search_smoothing}, 1);
    }
    if (!ascent.theta.empty()) {
      field.push_back({std::move(ascent.theta), Regimen(options_, 1).rate});
    }
  }
  return field;
}

void StartRace::note_collapse(const Ascent& ascent) {
  ++report_.starts_collapsed;
  failure_ = ascent;
}

bool StartRace::advance(Runner& runner, double steps) {
  Course& course = course_ ? *course_ : course_.emplace(objective_, request_);
  Regimen regimen(options_, course.steps());
  regimen.schedule = RateSchedule::plateau;
  regimen.rate = runner.rate;
  regimen.epochs = static_cast<int>(std::ceil(steps / static_cast<double>(course.steps())));
  regimen.plateau_epochs = divide_up(regimen.plateau_epochs, 3);
  regimen.patience = 0;
  const Descent descent = course.descend(runner.theta, regimen);
  if (descent.theta.empty()) {
    return false;
  }
  Ascent ascent(descent.theta);
  ascent.health = health_at(objective_, descent.theta);
  const bool emptying = objective_.problem.layout.entropy > 0 && ascent.health.collapse == Collapse::few_rows;
  if (ascent.health.collapse != Collapse::none && !emptying) {
    note_collapse(ascent);
    return false;
  }
  runner = {descent.theta, descent.history.back().learning_rate,
            -descent.best().loss * objective_.weighting.total - ascent.health.penalty};
  return true;
}

// Those that fall behind stay in the list, and come back if the leaders collapse.
std::vector<StartRace::Runner> StartRace::race(std::vector<Runner> field) {
  double steps = first_round_steps;
  for (std::size_t places = field.size(); places > 0; places = places > 2 ? divide_up<std::size_t>(places, 2) : 0) {
    std::vector<Runner> next;
    for (Runner& runner : field) {
      if (next.size() >= places || advance(runner, steps)) {
        next.push_back(std::move(runner));
      }
    }
    field = std::move(next);
    std::ranges::stable_sort(field, std::greater(), &Runner::score);
    steps *= round_growth;
  }
  return field;
}

void StartRace::try_moves(std::vector<Runner>& ranked, int count) {
  const Problem& problem = objective_.problem;
  // Two runs to the same maximum differ by their noise.
  const double worthwhile = objective_.weighting.unit() * (2 + 0.1 * problem.map.size());
  for (int round = 0; round < problem.k() - 1 && !ranked.empty() && !problem.stopped(); ++round) {
    problem.announce(0.2, fmt::format("split-and-merge moves, round {}", round + 1));
    const int collapsed = report_.starts_collapsed;
    std::vector<Runner> moved =
        race(enter(make_moves(sketcher_, ranked[0].theta, options_.seed, report_.moves, count)));
    report_.moves += count;
    report_.starts_collapsed = collapsed;
    if (moved.empty() || moved[0].score < ranked[0].score + worthwhile) {
      return;
    }
    ranked.insert(ranked.begin(), std::move(moved[0]));
  }
}

}  // namespace cumix
