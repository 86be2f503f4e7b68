#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cumix/options.hpp"
#include "host/solvers/ascent.hpp"
#include "kernels/training/rules.hpp"

namespace cumix {

/// A solver that trains on mini-batches, with its defaults.
struct MiniBatchSolver {
  std::string_view name;
  Optimiser optimiser;
  double learning_rate = 0;
  std::optional<double> decoupled_decay;  ///< If its weight decay is no part of the loss.
};

/// What a `--solver` stands for.
struct Solver {
  /// Throws an InputError that lists the known names.
  explicit Solver(const Options& options);

  AscentSettings racing;
  AscentSettings finishing;
  enum class Moves : std::uint8_t { none, random, ranked } moves = Moves::none;
  const MiniBatchSolver* mini_batch = nullptr;  ///< If it is one. It then makes no ascents.

  /// Whether its result is a maximum of the likelihood.
  [[nodiscard]] bool maximises() const {
    return mini_batch == nullptr && finishing.assignment == Assignment::posterior;
  }

  /// Whether it can stop at the kinks of a lasso.
  [[nodiscard]] bool takes_lasso() const {
    return finishing.method <= Method::lbfgs || finishing.method == Method::newton;
  }

  /// Why an ascent with the finishing settings ended, in words.
  [[nodiscard]] std::string stop_reason(const Ascent& ascent, const Problem& problem) const;
};

}  // namespace cumix
