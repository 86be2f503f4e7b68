#pragma once

#include "kernels/cuda/fused_densities.cuh"

namespace cumix::cuda {

/// A lane's share of X'G and of the intercepts' gradient, in about 100 registers.
///
/// The warp is split into groups. A group has some of the columns and some of the intercepts, and its lanes split the
/// rows. With at least 8 lanes in a group, their 16-byte loads meet no bank conflict; with 4, those of the columns do.
template <class Real, FusedShape shape>
class LaneGradient {
 public:
  __device__ __forceinline__ explicit LaneGradient(int lane) : lane_(lane) {}

  __device__ __forceinline__ void add(const TileLine<Real>* tile, const TileLine<Real>* derivatives) {
    const int group = lane_ / group_lanes;
    CUMIX_UNROLL
    for (int done = 0; done < fused_tile_rows; done += group_lanes * Wide::size) {
      const int row = done + lane_ % group_lanes * Wide::size;
      add_intercepts(derivatives + group * own_intercepts, row);
      add_slopes(tile + group * own_columns, derivatives, row);
    }
  }

  /// The whole warp calls this, to add its lanes' shares to the sums. `scratch` has room for a tile's derivatives.
  __device__ __forceinline__ void flush(Real* scratch, double* sums) const {
    fold(intercepts_, scratch, sums + FusedShape(shape).gradient(-1, 0), own_intercepts);
    CUMIX_UNROLL
    for (int column = 0; column < own_columns; ++column) {
      fold(slopes_[column], scratch, sums + FusedShape(shape).gradient(column, 1), own_columns * (lines - 1));
    }
  }

 private:
  using Wide = Vector<Real>;
  static constexpr int lines = shape.lines();
  static constexpr int own_columns = 8 * Wide::size / shape.components;
  static constexpr int groups = shape.columns / own_columns;
  static constexpr int group_lanes = warp_lanes / groups;
  static constexpr int own_intercepts = lines / groups;
  static_assert(group_lanes * Wide::size <= fused_tile_rows && lines % groups == 0);

  __device__ __forceinline__ void add_intercepts(const TileLine<Real>* derivatives, int row) {
    CUMIX_UNROLL
    for (int j = 0; j < own_intercepts; ++j) {
      const Wide derivative = Wide::load(derivatives[j] + row);
      CUMIX_UNROLL
      for (const Real term : derivative.at) {
        intercepts_[j] += term;
      }
    }
  }

  __device__ __forceinline__ void add_slopes(const TileLine<Real>* columns, const TileLine<Real>* derivatives,
                                             int row) {
    Wide x[own_columns];
    CUMIX_UNROLL
    for (int column = 0; column < own_columns; ++column) {
      x[column] = Wide::load(columns[column] + row);
    }
    CUMIX_UNROLL
    for (int line = 1; line < lines; ++line) {
      const Wide derivative = Wide::load(derivatives[line] + row);
      CUMIX_UNROLL
      for (int i = 0; i < Wide::size; ++i) {
        CUMIX_UNROLL
        for (int column = 0; column < own_columns; ++column) {
          slopes_[column][line - 1] += x[column].at[i] * derivative.at[i];
        }
      }
    }
  }

  /// Sums value j over the lanes of each group g, in double, and adds it to sums[g * group_stride + j].
  template <int count>
  __device__ __forceinline__ void fold(const Real (&values)[count], Real* scratch, double* sums,
                                       int group_stride) const {
    constexpr int stride = warp_lanes + 1;  // Odd, so that the lanes read from different banks.
    __syncwarp();
    CUMIX_UNROLL
    for (int j = 0; j < count; ++j) {
      scratch[j * stride + lane_] = values[j];
    }
    __syncwarp();
    CUMIX_UNROLL
    for (int done = 0; done < count; done += group_lanes) {
      const int j = done + lane_ / groups;
      const int group = lane_ % groups;
      if (j < count) {
        double sum = 0;
        CUMIX_UNROLL
        for (int member = 0; member < group_lanes; ++member) {
          sum += scratch[j * stride + group * group_lanes + member];
        }
        sums[group * group_stride + j] += sum;
      }
    }
  }

  int lane_;
  Real intercepts_[own_intercepts] = {};
  Real slopes_[own_columns][lines - 1] = {};  ///< Line 0, the first logit, has none.
};

}  // namespace cumix::cuda
