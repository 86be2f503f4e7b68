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

struct BatchFunctions {
  /// units[i] = shuffle[first + i]
  void (*shuffle)(const Shuffle& shuffle, Row first, Row count, Row* units);
  void (*gather)(const GatherJob& job);
  /// Judges the batch whose gradient is in the arrays, and makes its step.
  void (*step)(const StepArrays& arrays, const Optimiser& optimiser, double loss_factor, double log_likelihood,
               Ledger& ledger);
};

/// Defined in the translation unit that is compiled for the instruction set.
template <InstructionSet set>
BatchFunctions batch_functions(Precision precision);

/// For a supported set.
BatchFunctions batch_functions(InstructionSet set, Precision precision);

}  // namespace cumix::cpu
