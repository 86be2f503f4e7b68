#pragma once

#include "kernels/cuda/platform.cuh"
#include "kernels/cuda/tile.hpp"

// What a thread hands to the stages.

namespace cumix::cuda {

__device__ __forceinline__ Row thread_index() { return static_cast<Row>(blockIdx.x) * blockDim.x + threadIdx.x; }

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

/// The row and set of a thread in Tile::grid().
template <class Real>
struct TileThread {
  __device__ explicit TileThread(const Tile& tile)
      : row(static_cast<int>(thread_index())), set(static_cast<int>(blockIdx.y)), active(row < tile.rows) {
    const int own = active ? row : 0;
    data = {static_cast<const Real*>(tile.data) + own, tile.data_stride};
    Real* first = static_cast<Real*>(tile.work) + static_cast<Row>(set) * tile.rows + own;
    work = {{first, static_cast<Row>(tile.sets) * tile.rows}, tile.places};
  }

  int row;
  int set;
  bool active;  ///< The last block may have threads beyond the tile.
  Strided<const Real> data;
  Placed<Real> work;
};

}  // namespace cumix::cuda
