#pragma once

#include "kernels/cuda/context.hpp"
#include "kernels/training/shuffle.hpp"
#include "kernels/training/sparse_map.hpp"
#include "kernels/training/step.hpp"

// The kernels of a training step, besides its pass. Every step launches them with the same arguments. All pointers are
// to device memory.

namespace cumix::cuda {

inline constexpr int step_threads = 256;

/// All that differs from one step to the next, apart from the arrays.
struct Control {
  Ledger ledger;
  Shuffle shuffle;
  Row batch = 0;
  RandomKey key;  ///< Of its dropout.
};

void begin_epoch(Control* control, const Shuffle& shuffle, double rate, cudaStream_t stream);

/// Fills a weighted store of a fixed size with the current batch, and with the following ones if it has room. The
/// rows after a batch's become 0.
struct BatchJob {
  Precision precision = Precision::float64;
  const Control* control = nullptr;
  Batches batches;
  const void* from = nullptr;
  Row from_stride = 0;
  int from_slots = 0;
  const Row* from_starts = nullptr;  ///< Of the groups, or null.
  void* to = nullptr;
  Row to_stride = 0;
  int to_slots = 0;
  Row to_rows = 0;
  Row batch_rows = 0;  ///< Between the starts of two batches.
  /// With groups: the store has Batches::most() of them, of which some may be empty, and one more for the padding.
  Row* to_starts = nullptr;
  Row* origins = nullptr;  ///< Scratch: where each of those starts among all rows.
};

void load_batch(const BatchJob& job, cudaStream_t stream);

/// Goes from the sums of a batch's pass to the coefficients of the next.
struct StepJob {
  Precision precision = Precision::float64;
  Control* control = nullptr;
  Optimiser optimiser;
  double loss_factor = 0;
  StepArrays arrays;
  const double* sums = nullptr;  ///< As the pass left them, with the log-likelihood first.
  SparseView pull_back;          ///< From those to the gradient.
  SparseView packing;            ///< From the values to `packed`.
  void* packed = nullptr;
  int blocks = 1;
  double* squares = nullptr;  ///< Scratch, for each block.
};

/// How many blocks suit a job.
int step_blocks(const StepJob& job, int multiprocessors);

void take_step(const StepJob& job, cudaStream_t stream);

/// Only writes the coefficients.
void pack_coefficients(const StepJob& job, cudaStream_t stream);

/// Writes the number of undone steps, and then the current values.
void export_state(const StepJob& job, double* out, cudaStream_t stream);

void apply_map(const SparseView& map, const double* x, double* out, cudaStream_t stream);

}  // namespace cumix::cuda
