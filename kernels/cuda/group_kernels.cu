#include "kernels/cuda/step_kernels.hpp"
#include "kernels/cuda/views.cuh"

// Sums over the rows of each group, without atomics.
//
// The ends of slices cut a group into a head and tails. A slice holds at most one tail, at its start. One kernel sums
// the tails, and a second sums each group's head and adds its tails in order. So no thread adds more than a slice of
// rows and a tile's slices, however large the group is, and the order depends only on the indices of the rows.

namespace cumix::cuda {
namespace {

/// Sums a group's rows from the engine's row `first` to the end of the group or of the slice.
template <class Real>
__device__ double sum_piece(const Tile& tile, int slice_rows, const GroupSum& sum, Row group, Row first) {
  const Row group_end = sum.first_row_only ? tile.groups.starts[group] + 1 : tile.groups.starts[group + 1];
  const Row slice_end = (first / slice_rows + 1) * slice_rows;
  const Row end = group_end < slice_end ? group_end : slice_end;
  double total = 0;
  for (Row row = first; row < end; ++row) {
    const TileThread<Real> own(tile, static_cast<int>(row - tile.origin));
    total += sum.term(own.data, own.work, own.weight(tile));
  }
  return total;
}

/// A thread for each sum and slice. `tails` is ordered by set, then sum, then slice.
template <class Real>
__global__ void tail_kernel(const Tile tile, int slice_rows, const GroupSum* sums, int count, double* tails) {
  const int slices = tile.rows / slice_rows;
  const Row index = thread_index() / slices;
  const Row offset = thread_index() % slices * slice_rows;
  if (index >= count || offset < tile.first_row) {
    return;
  }
  const Row first = tile.origin + offset;
  const Row group = tile.groups.of(first);
  if (tile.groups.starts[group] < first) {
    const GroupSum sum = sums[index];
    tails[static_cast<Row>(blockIdx.y) * count * slices + thread_index()] =
        sum_piece<Real>(tile, slice_rows, sum, group, first);
  }
}

/// A thread for each sum and group.
template <class Real>
__global__ void head_kernel(const Tile tile, int slice_rows, const GroupSum* sums, int count, const double* tails) {
  const TileGroups& groups = tile.groups;
  const Row index = thread_index() / (groups.end - groups.first);
  const Row group = groups.first + thread_index() % (groups.end - groups.first);
  if (index >= count) {
    return;
  }
  const GroupSum sum = sums[index];
  const auto set = static_cast<int>(blockIdx.y);
  double total = groups.sum(set, sum.table_slot, group);
  Row slice = 0;
  if (const Row first = groups.starts[group]; first >= tile.origin) {
    total += sum_piece<Real>(tile, slice_rows, sum, group, first);
    slice = (first - tile.origin) / slice_rows + 1;
  }
  const int slices = tile.rows / slice_rows;
  for (const Row end = groups.starts[group + 1] - tile.origin; slice < slices && slice * slice_rows < end; ++slice) {
    total += tails[(static_cast<Row>(set) * count + index) * slices + slice];
  }
  groups.sum(set, sum.table_slot, group) = total;
}

template <class Real>
__global__ void round_kernel(const double* values, Row count, Real* rounded) {
  if (const Row index = thread_index(); index < count) {
    rounded[index] = static_cast<Real>(values[index]);
  }
}

}  // namespace

void add_to_groups(const Tile& tile, int slice_rows, const GroupSum* sums, int count, double* partials) {
  const auto grid = [&](Row each) { return thread_each(each * count, tile.sets, tile.stream); };
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(tail_kernel<Real>, grid(tile.rows / slice_rows), tile, slice_rows, sums, count, partials);
    launch(head_kernel<Real>, grid(tile.groups.end - tile.groups.first), tile, slice_rows, sums, count, partials);
  });
}

void table_as_rows(const Tile& tile, int set, void* rows) {
  const Row count = tile.groups.table_slots * tile.groups.table_stride;
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(round_kernel<Real>, thread_each(count, 1, tile.stream), tile.groups.table + set * count, count,
           static_cast<Real*>(rows));
  });
}

}  // namespace cumix::cuda
