#pragma once

#include "kernels/cuda/platform.cuh"
#include "kernels/cuda/tile.hpp"

// What a thread hands to the stages.

namespace cumix::cuda {

__device__ __forceinline__ Row thread_index() { return static_cast<Row>(blockIdx.x) * blockDim.x + threadIdx.x; }

/// Values that one instruction loads or stores.
template <class Real, int count = 16 / sizeof(Real)>
struct alignas(count * sizeof(Real)) Vector {
  static constexpr int size = count;
  Real at[count];

  static __device__ __forceinline__ Vector load(const Real* from) { return *reinterpret_cast<const Vector*>(from); }
  __device__ __forceinline__ void store(Real* to) const { *reinterpret_cast<Vector*>(to) = *this; }
};

/// One row's values, `stride` apart.
template <class Real, class Index = Row>
struct Strided {
  Real* first;
  Index stride;

  CUMIX_LANE Real& operator[](int index) const { return first[index * stride]; }
};

/// One row's scratch in a Tile.
template <class Real>
struct Placed {
  Strided<Real> lines;
  const int* places;

  CUMIX_LANE Real& operator[](int line) const { return lines[places[line]]; }
};

/// One row's slots in a Tile, in one variant.
template <class Real>
struct Varied {
  Strided<const Real> slots;
  Variants variants;
  int variant;

  CUMIX_LANE const Real& operator[](int slot) const { return slots[variants.slot(slot, variant)]; }
};

/// One row of a Tile, for one set.
template <class Real>
struct TileThread {
  /// That of a thread in Tile::grid().
  __device__ explicit TileThread(const Tile& tile) : TileThread(tile, static_cast<int>(thread_index())) {}

  /// The set is the grid's second dimension.
  __device__ TileThread(const Tile& tile, int row)
      : row(row),
        set(static_cast<int>(blockIdx.y)),
        active(row < tile.rows),
        real(row >= tile.first_row && row < tile.end_row) {
    const int own = active ? row : 0;
    data = {{static_cast<const Real*>(tile.data) + own, tile.data_stride},
            tile.variants,
            tile.set_variants == nullptr ? 0 : tile.set_variants[set]};
    Real* first = static_cast<Real*>(tile.work) + static_cast<Row>(set) * tile.rows + own;
    work = {{first, static_cast<Row>(tile.sets) * tile.rows}, tile.places};
  }

  [[nodiscard]] __device__ Real weight(const Tile& tile) const {
    return !real ? Real(0) : tile.weight_slot < 0 ? Real(1) : data[tile.weight_slot];
  }

  [[nodiscard]] __device__ RandomKey key(const Tile& tile) const {
    return tile.keys == nullptr ? RandomKey() : tile.keys[set];
  }

  int row;
  int set;
  bool active;  ///< The last block may have threads beyond the tile.
  bool real;    ///< Not padding.
  Varied<Real> data;
  Placed<Real> work;
};

}  // namespace cumix::cuda
