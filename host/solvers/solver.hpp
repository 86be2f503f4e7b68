#pragma once

#include <string>

#include "cumix/options.hpp"
#include "host/solvers/ascent.hpp"

namespace cumix {

/// What a `--solver` stands for.
struct Solver {
  /// Throws an InputError that lists the known names.
  explicit Solver(const Options& options);

  AscentSettings racing;
  AscentSettings finishing;
  bool moves = false;

  /// Why an ascent with the finishing settings ended, in words.
  [[nodiscard]] std::string stop_reason(const Ascent& ascent, const Problem& problem) const;
};

/// Tells the caller of the progress, if they asked.
inline void announce(const Options& options, double fraction, std::string stage) {
  if (options.progress) {
    options.progress({std::move(stage), std::min(fraction, 1.0)});
  }
}

}  // namespace cumix
