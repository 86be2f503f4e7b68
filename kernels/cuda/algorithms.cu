#include <thrust/gather.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <algorithm>
#include <exception>
#include <list>
#include <string>

#include "cumix/error.hpp"
#include "kernels/cuda/algorithms.hpp"
#include "kernels/cuda/thrust_policy.cuh"

namespace cumix::cuda {
namespace {

/// Gives Thrust its scratch from the context's memory, and holds it until the algorithm has ended.
struct Scratch {
  using value_type = char;  // NOLINT(readability-identifier-naming)

  char* allocate(std::ptrdiff_t bytes) { return buffers.emplace_back().reserve<char>(bytes); }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}

  std::list<Buffer> buffers;
};

/// Thrust throws a system_error of its own.
template <class Action>
void run_thrust(const char* doing, cudaStream_t stream, Action action) {
  try {
    Scratch scratch;
    with_policy(stream, scratch, action);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& failure) {
    cudaGetLastError();
    throw DeviceError(std::string("CUDA failed while ") + doing + ": " + failure.what());
  }
}

}  // namespace

void running_sums(int* values, Row count, cudaStream_t stream) {
  run_thrust("counting the kept rows", stream,
             [&](auto policy) { thrust::exclusive_scan(policy, values, values + count, values); });
}

void gather_slot(Precision precision, const void* from, const Row* rows, Row count, void* to, cudaStream_t stream) {
  with_real(precision, [&]<class Real>(Real /*type*/) {
    run_thrust("gathering rows", stream, [&](auto policy) {
      thrust::gather(policy, rows, rows + count, static_cast<const Real*>(from), static_cast<Real*>(to));
    });
  });
}

void sort_by_level(int* levels, int* rows, Row count, cudaStream_t stream) {
  run_thrust("sorting rows by level", stream,
             [&](auto policy) { thrust::stable_sort_by_key(policy, levels, levels + count, rows); });
}

void sort_with_order(double* keys, Row* order, Row count, cudaStream_t stream) {
  run_thrust("sorting values", stream, [&](auto policy) {
    thrust::sequence(policy, order, order + count, Row{0});
    thrust::stable_sort_by_key(policy, keys, keys + count, order);
  });
}

// The lowest so far stay at the front, and each batch of later rows is sorted in with them. A stable sort then gives
// ties to the earlier row.
std::vector<Row> lowest_rows(const Context& context, Row rows, Row count, const KeyWriter& write_keys) {
  std::vector<Row> lowest(std::min(rows, count));
  if (lowest.empty()) {
    return lowest;
  }
  const Row batch = std::max<Row>(count, context.scratch_bytes / 256);
  Buffer key_buffer;
  Buffer row_buffer;
  auto* keys = key_buffer.reserve<double>(std::min(rows, std::ssize(lowest) + batch));
  auto* order = row_buffer.reserve<Row>(std::min(rows, std::ssize(lowest) + batch));
  for (Row first = 0; first < rows; first += batch) {
    const Row kept = std::min(first, count);
    const Row fresh = std::min(batch, rows - first);
    write_keys(first, fresh, keys + kept);
    run_thrust("sorting rows", context.stream(), [&](auto policy) {
      thrust::sequence(policy, order + kept, order + kept + fresh, first);
      thrust::stable_sort_by_key(policy, keys, keys + kept + fresh, order);
    });
  }
  context.fetch<Row>(order, lowest);
  return lowest;
}

}  // namespace cumix::cuda
