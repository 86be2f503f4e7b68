#pragma once

#include "kernels/cpu/tile.hpp"
#include "kernels/training/shuffle.hpp"
#include "kernels/training/step.hpp"

// The parts of a training step, besides its pass, that are compiled for each instruction set.

namespace cumix::cpu {

/// A gather reads up to so many entries past the end of its list, and bytes past the end of a row.
inline constexpr int gather_margin = 64;

/// Copies rows to tiles, as their rows from 0 on. The rest of the last vector gets the next rows of the list.
struct GatherJob {
  const std::byte* by_row = nullptr;  ///< The slots of one row after another.
  int slots = 0;
  const Row* list = nullptr;
  Row count = 0;
  std::byte* tiles = nullptr;
};

/// A part of the arrays of networks' coefficients, in whole cache lines.
struct WeightSlice {
  void* state = nullptr;  ///< These four are those of a StepArraysOf the engine's precision.
  void* gradient = nullptr;
  const void* penalty = nullptr;
  int stride = 0;
  int first = 0;
  int end = 0;
  double scale = 1;  ///< Times the gradient, it is of a size whose square a float can hold, whatever the case weights.
};

struct BatchFunctions {
  int least_rows;  ///< Fewer take as long as so many.
  /// units[i] = shuffle[first + i]
  void (*shuffle)(const Shuffle& shuffle, Row first, Row count, Row* units);
  void (*gather)(const GatherJob& job);
  /// Judges the batch whose gradient is in the arrays, and makes its step. `other_squares` is the squared length of the
  /// gradient that is not there.
  void (*step)(const StepArrays& arrays, const Optimiser& optimiser, double loss_factor, double log_likelihood,
               double other_squares, Ledger& ledger);
  /// Writes the sum of the gradients of so many pieces, which follow the slice's own, and returns its squared length.
  double (*add_pieces)(const WeightSlice& slice, int pieces);
  /// Follows a `step` that moves.
  void (*step_weights)(const WeightSlice& slice, const Optimiser& optimiser, const Ledger& ledger);
};

/// Defined in the translation unit that is compiled for the instruction set.
template <InstructionSet set>
BatchFunctions batch_functions(Precision precision);

/// For a supported set.
BatchFunctions batch_functions(InstructionSet set, Precision precision);

}  // namespace cumix::cpu
