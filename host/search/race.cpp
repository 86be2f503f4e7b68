#include "host/search/race.hpp"

#include <algorithm>
#include <cmath>

namespace cumix {
namespace {

constexpr int round_evaluations = 8;

struct Runner {
  Candidate candidate;
  int copies = 1;          ///< Starts and moves that it stands for.
  double gain = HUGE_VAL;  ///< In its latest round.

  [[nodiscard]] bool running() const { return candidate.ascent.status == Status::running; }
  [[nodiscard]] double score() const { return candidate.ascent.score(); }

  /// One that is still climbing gets credit for it.
  [[nodiscard]] double prospect() const {
    return running() ? score() + 2 * std::fmin(gain, 4 * candidate.ascent.promise) : score();
  }
};

/// Moves the dead to `failed`, ranks the rest, and merges those that ended at the same value.
void tidy(std::vector<Runner>& runners, std::vector<Candidate>& failed, double same) {
  std::vector<Runner> kept;
  std::ranges::stable_sort(runners, std::greater(), &Runner::prospect);
  std::size_t latest_finished = runners.size();
  for (Runner& runner : runners) {
    if (!runner.candidate.ascent.alive()) {
      failed.push_back(std::move(runner.candidate));
    } else if (!runner.running() && latest_finished < kept.size() &&
               kept[latest_finished].score() - runner.score() < same) {
      kept[latest_finished].candidate.starts += runner.candidate.starts;
      kept[latest_finished].copies += runner.copies;
    } else {
      latest_finished = runner.running() ? latest_finished : kept.size();
      kept.push_back(std::move(runner));
    }
  }
  runners = std::move(kept);
}

/// The running ones among the first `places`. A maximum that many have reached takes up more places than one, and a
/// runner too slow ever to catch up with a finished one takes its place without running.
std::vector<Runner*> field_of(std::vector<Runner>& runners, double places, double margin) {
  const auto leader = std::ranges::find_if_not(runners, &Runner::running);
  std::vector<Runner*> field;
  for (auto runner = runners.begin(); runner != runners.end() && places > 0; ++runner) {
    places -= 0.5 * (1 + runner->copies);
    const bool hopeless = leader != runners.end() && leader->score() - runner->score() > margin + 50 * runner->gain;
    if (runner->running() && !hopeless) {
      field.push_back(&*runner);
    }
  }
  return field;
}

void run_round(const std::vector<Runner*>& field, Likelihood& objective, const AscentSettings& settings) {
  std::vector<Ascent*> ascents;
  for (Runner* runner : field) {
    ascents.push_back(&runner->candidate.ascent);
    runner->gain = -runner->candidate.ascent.value;
  }
  advance(ascents, objective, settings, round_evaluations);
  for (Runner* runner : field) {
    runner->gain = std::isfinite(runner->gain) ? std::fabs(runner->gain + runner->candidate.ascent.value) : HUGE_VAL;
  }
}

}  // namespace

double same_maximum(const Likelihood& objective) { return 0.005 * objective.weighting.unit(); }

std::vector<RaceResult> race(std::vector<std::vector<Candidate>> heats, Likelihood& objective,
                             const AscentSettings& settings, int finalists) {
  std::vector<std::vector<Runner>> runners(heats.size());
  for (std::size_t heat = 0; heat < heats.size(); ++heat) {
    for (Candidate& candidate : heats[heat]) {
      runners[heat].push_back({std::move(candidate)});
    }
  }
  std::vector<RaceResult> results(heats.size());
  for (double share = 1;; share /= 2) {
    std::vector<Runner*> field;
    for (std::size_t heat = 0; heat < heats.size(); ++heat) {
      const double places = std::fmax(finalists, share * static_cast<double>(heats[heat].size()));
      const double margin = share == 1 ? HUGE_VAL : 2 * objective.weighting.unit();
      std::ranges::copy(field_of(runners[heat], places, margin), std::back_inserter(field));
    }
    if (field.empty()) {
      break;
    }
    run_round(field, objective, settings);
    for (std::size_t heat = 0; heat < heats.size(); ++heat) {
      tidy(runners[heat], results[heat].failed, same_maximum(objective));
    }
  }
  for (std::size_t heat = 0; heat < heats.size(); ++heat) {
    for (Runner& runner : runners[heat]) {
      if (!runner.running()) {
        results[heat].finished.push_back(std::move(runner.candidate));
      }
    }
  }
  return results;
}

RaceResult race(std::vector<Candidate> candidates, Likelihood& objective, const AscentSettings& settings,
                int finalists) {
  std::vector<std::vector<Candidate>> heats;
  heats.push_back(std::move(candidates));
  return std::move(race(std::move(heats), objective, settings, finalists).front());
}

}  // namespace cumix
