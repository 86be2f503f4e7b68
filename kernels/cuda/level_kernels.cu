#include "kernels/cuda/level_kernels.hpp"
#include "kernels/cuda/views.cuh"

// Sums over the rows of each level, without atomics.
//
// The ends of pieces cut a level's rows, in sorted order, into a head and tails. A piece holds at most one tail, at its
// start. One kernel adds each head to its sum and stores the tails, and a second adds a level's tails in order. A
// thread reads one row, so the work is spread in the same way however many levels there are and however uneven.

namespace cumix::cuda {
namespace {

/// Float holds every whole number up to here.
constexpr int max_levels = 1 << 24;
/// The sums that a block forms from one read of its piece's order.
constexpr int block_sums = 8;

template <class Real>
__global__ void list_kernel(const Real* stored, const SortedSpan span) {
  if (const Row row = thread_index(); row < span.count) {
    span.levels[row] = level_of(stored[row], max_levels);
    span.rows[row] = static_cast<int>(row);
  }
}

template <class Real>
__global__ void rank_kernel(const Real* stored, Row rows, const SortedSpan first) {
  const Row row = thread_index();
  if (row >= rows) {
    return;
  }
  const Row origin = row / first.count * first.count;
  const Row end = origin + first.count < rows ? origin + first.count : rows;
  const int level = level_of(stored[row], max_levels);
  Row place = origin;
  for (Row other = origin; other < end; ++other) {
    place += level_of(stored[other], max_levels) < level + (other < row ? 1 : 0) ? 1 : 0;
  }
  first.levels[place] = level;
  first.rows[place] = static_cast<int>(row - origin);
}

template <class Real>
__global__ void lookup_kernel(const Tile tile, const LevelList<Lookup> list, const Real* coefficients) {
  const TileThread<Real> thread(tile);
  if (!thread.real) {
    return;
  }
  const int level = level_of(thread.data.slots[list.level_slot], list.levels);
  for (int index = 0; index < list.count; ++index) {
    const Lookup lookup = list.items[index];
    const Row column = static_cast<Row>(index) * tile.sets + thread.set;
    lookup(thread.data.slots, thread.work, coefficients + column * list.levels, level, list.levels);
  }
}

/// What both kernels of a sum by level know. The set is the grid's second dimension.
struct LevelJob {
  SortedSpan span;
  LevelList<LevelSum> list;
  double* tails;
  double* sums;
  Row set_stride;

  [[nodiscard]] __device__ bool has_tail(int piece) const {
    return piece > 0 && span.levels[piece * block_threads - 1] == span.levels[piece * block_threads];
  }
  [[nodiscard]] __device__ double& tail(int sum, int piece) const {
    return tails[(static_cast<Row>(blockIdx.y) * list.count + sum) * span.pieces() + piece];
  }
  [[nodiscard]] __device__ double& total(int sum, int level) const {
    return sums[blockIdx.y * set_stride + list.items[sum].out + level];
  }
};

struct Piece {
  double terms[block_sums][block_threads];
  int levels[block_threads];
};

/// A block for each piece and each block_sums of the sums. The thread of a level's first row in the piece adds them.
template <class Real>
__global__ void piece_kernel(const Tile tile, const LevelJob job) {
  const int index = static_cast<int>(blockIdx.x) % job.span.pieces();
  const int first_sum = static_cast<int>(blockIdx.x) / job.span.pieces() * block_sums;
  const int sums = job.list.count - first_sum < block_sums ? job.list.count - first_sum : block_sums;
  const auto own = static_cast<int>(threadIdx.x);
  const int at = index * block_threads + own;
  const int level = at < job.span.count ? job.span.levels[at] : max_levels;
  const Row row = level < job.list.levels ? job.span.origin + job.span.rows[at] - tile.origin : -1;
  const bool inside = row >= tile.first_row && row < tile.end_row;
  const TileThread<Real> thread(tile, inside ? static_cast<int>(row) : 0);
  const bool counts = inside && thread.weight(tile) > 0;

  Piece& piece = *shared_memory<Piece>();
  piece.levels[own] = level;
  for (int j = 0; j < sums; ++j) {
    piece.terms[j][own] = counts ? job.list.items[first_sum + j].term(thread.data.slots, thread.work) : 0;
  }
  __syncthreads();
  if (level >= job.list.levels || (own > 0 && piece.levels[own - 1] == level)) {
    return;
  }
  int end = own + 1;
  while (end < block_threads && piece.levels[end] == level) {
    ++end;
  }
  const bool is_tail = own == 0 && job.has_tail(index);
  for (int j = 0; j < sums; ++j) {
    double sum = 0;
    for (int other = own; other < end; ++other) {
      sum += piece.terms[j][other];
    }
    if (is_tail) {
      job.tail(first_sum + j, index) = sum;
    } else {
      job.total(first_sum + j, level) += sum;
    }
  }
}

/// A thread for each sum and piece. That of a level's first tail adds them all.
__global__ void level_tail_kernel(const LevelJob job) {
  const auto sum = static_cast<int>(thread_index() / job.span.pieces());
  const auto first = static_cast<int>(thread_index() % job.span.pieces());
  if (sum >= job.list.count || !job.has_tail(first)) {
    return;
  }
  const auto first_level = [&](int piece) { return job.span.levels[piece * block_threads]; };
  const int level = first_level(first);
  if (level >= job.list.levels || (first_level(first - 1) == level && job.has_tail(first - 1))) {
    return;
  }
  // With the end known beforehand, the reads of the tails need not wait for each other.
  int last = first;
  for (int end = job.span.pieces(); end - last > 1;) {
    const int middle = (last + end) / 2;
    (first_level(middle) == level ? last : end) = middle;
  }
  double total = job.total(sum, level);
  for (int piece = first; piece <= last; ++piece) {
    total += job.tail(sum, piece);
  }
  job.total(sum, level) = total;
}

}  // namespace

void list_levels(Precision precision, const void* stored, const SortedSpan& span, cudaStream_t stream) {
  with_real(precision, [&]<class Real>(Real /*type*/) {
    launch(list_kernel<Real>, thread_each(span.count, 1, stream), static_cast<const Real*>(stored), span);
  });
}

void rank_levels(Precision precision, const void* stored, Row rows, const SortedSpan& first, cudaStream_t stream) {
  with_real(precision, [&]<class Real>(Real /*type*/) {
    launch(rank_kernel<Real>, thread_each(rows, 1, stream), static_cast<const Real*>(stored), rows, first);
  });
}

void look_up(const Tile& tile, const LevelList<Lookup>& lookups, const void* coefficients) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(lookup_kernel<Real>, tile.grid(), tile, lookups, static_cast<const Real*>(coefficients));
  });
}

void add_by_level(const Tile& tile, const SortedSpan& span, const LevelList<LevelSum>& list, double* tails,
                  double* sums, Row set_stride) {
  const LevelJob job{span, list, tails, sums, set_stride};
  const Grid grid{dim3(span.pieces() * divide_up(list.count, block_sums), tile.sets), block_threads, sizeof(Piece),
                  tile.stream};
  with_real(tile.precision, [&]<class Real>(Real /*type*/) { launch(piece_kernel<Real>, grid, tile, job); });
  if (span.pieces() > 1) {
    launch(level_tail_kernel, thread_each(static_cast<Row>(span.pieces()) * list.count, tile.sets, tile.stream), job);
  }
}

}  // namespace cumix::cuda
