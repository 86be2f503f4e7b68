#pragma once

#include <functional>
#include <vector>

#include "kernels/cuda/context.hpp"

// Everything that Thrust does. All pointers are to device memory, and all calls are inside a Turn.

namespace cumix::cuda {

/// Replaces each value by the sum of those before it.
void running_sums(int* values, Row count, cudaStream_t stream);

/// to[i] = from[rows[i]]
void gather_slot(Precision precision, const void* from, const Row* rows, Row count, void* to, cudaStream_t stream);

/// Sorts both by the levels. Rows of one level keep their order.
void sort_by_level(int* levels, int* rows, Row count, cudaStream_t stream);

/// Sorts the keys, and writes where each was. Equal ones keep their order.
void sort_with_order(double* keys, Row* order, Row count, cudaStream_t stream);

/// Queues the work that writes the keys of `count` rows from `first` on. No key may be NaN or -0.
using KeyWriter = std::function<void(Row first, Row count, double* keys)>;

/// The `count` rows with the lowest keys, by key and then by row. Its memory does not grow with `rows`.
std::vector<Row> lowest_rows(const Context& context, Row rows, Row count, const KeyWriter& write_keys);

}  // namespace cumix::cuda
