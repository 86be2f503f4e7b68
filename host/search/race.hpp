#pragma once

#include <vector>

#include "host/solvers/ascent.hpp"

namespace cumix {

/// An ascent, and how many starts it stands for: those that ended at the same value, or 0 for a move.
struct Candidate {
  Ascent ascent;
  int starts = 1;
};

struct RaceResult {
  std::vector<Candidate> finished;  ///< Distinct maxima, the best first.
  std::vector<Candidate> failed;    ///< Collapsed or impossible.
};

/// Two values this close are taken for the same maximum.
double same_maximum(const Likelihood& objective);

/// Runs the candidates side by side, and halves the field every few evaluations, until the best `finalists` have
/// ended. Those that fall behind are only paused: they come back when leaders collapse or turn out to be the same.
RaceResult race(std::vector<Candidate> candidates, Likelihood& objective, const AscentSettings& settings,
                int finalists);

/// Several such races, each with its own field, in the same passes.
std::vector<RaceResult> race(std::vector<std::vector<Candidate>> heats, Likelihood& objective,
                             const AscentSettings& settings, int finalists);

}  // namespace cumix
