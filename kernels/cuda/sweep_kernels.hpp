#pragma once

#include "kernels/cuda/context.hpp"
#include "kernels/rows/sweeper.hpp"

// Kernels that learn from a source on the device. All pointers are to device memory.

namespace cumix::cuda {

/// Runs of rows in some columns of doubles.
struct Runs {
  const double* values = nullptr;
  Row rows = 0;
  Row row_stride = 1;
  Row columns = 1;
  Row column_stride = 0;
  Row count = 1;
  const Row* starts = nullptr;  ///< Of each run, and then the end. If null, the runs share the rows equally.
  const Row* order = nullptr;   ///< If not null, the runs are of this list of rows.
  double factor = 1;            ///< What a value counts for in the sum.
};

struct Totals {
  double sum;
  double squares;
  double minimum;
  double maximum;

  static CUMIX_LANE Totals none() { return {0, 0, HUGE_VAL, -HUGE_VAL}; }

  CUMIX_LANE void add(const Totals& other) {
    sum += other.sum;
    squares += other.squares;
    minimum = other.minimum < minimum ? other.minimum : minimum;
    maximum = other.maximum > maximum ? other.maximum : maximum;
  }
};

/// totals[j * runs.count + r] is of column j in run r. The order of the additions is fixed.
void total_runs(const Runs& runs, Totals* totals, cudaStream_t stream);

/// starts[l] = how many of the sorted keys are under l, for l up to `levels`.
void find_starts(const double* keys, Row count, Row levels, Row* starts, cudaStream_t stream);

/// Copies the distinct ones of the sorted keys to `firsts`, and leaves their number in ranks[count].
void copy_distinct(const double* keys, Row count, int* ranks, double* firsts, cudaStream_t stream);

/// codes[i] = translation(values[i]), or -1 for NaN.
void translate(const double* values, Row count, Translation translation, int* codes, cudaStream_t stream);

}  // namespace cumix::cuda
