#pragma once

#include <optional>
#include <vector>

#include "host/search/search.hpp"
#include "host/search/sketch.hpp"
#include "host/training/descent.hpp"

namespace cumix {

/// Ranks rough starts by training each for a little while, on a sample of the training rows.
class StartRace {
 public:
  /// The request is as for a Course. The race adds its counts to the report.
  StartRace(const Sample& sample, TrainingRequest request, const Options& options, SearchReport& report);

  /// The starts that are still sound, the best first, each where the race left it. A lone start is not trained.
  std::vector<Vector> run(const Hints& hints);

  /// Counts a start as collapsed.
  void note_collapse(const Ascent& ascent);

  /// One of those, for a message.
  [[nodiscard]] const std::optional<Ascent>& failure() const { return failure_; }

 private:
  struct Runner {
    Vector theta;
    double rate = 0;
    double score = 0;  ///< In units of the total log-likelihood.
  };

  [[nodiscard]] std::vector<Vector> first_starts(const Hints& hints, int count) const;
  std::vector<Runner> enter(std::vector<Vector> starts);
  /// Returns whether it is still sound.
  bool advance(Runner& runner, double steps);
  std::vector<Runner> race(std::vector<Runner> field);
  void try_moves(std::vector<Runner>& ranked, int count);

  const Sketcher sketcher_;
  Likelihood& objective_;
  const Options& options_;
  SearchReport& report_;
  TrainingRequest request_;
  std::optional<Course> course_;  ///< Made when it is first needed.
  std::optional<Ascent> failure_;
};

}  // namespace cumix
