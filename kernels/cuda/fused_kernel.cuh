#pragma once

#include "kernels/cuda/fused_gradient.cuh"

// The log-likelihood and its gradient in one read of the rows.
//
// A block is one warp, so nothing waits for another warp. It takes every gridDim.x-th tile, and copies the next one
// into shared memory while it works on this one. Forward, a lane holds all predictors of two rows, so the stages need
// nothing from other lanes. Backward, the derivatives G go through shared memory, and a lane adds some of the rows to
// a block of X'G that stays in its registers from tile to tile.

namespace cumix::cuda {

/// After so many tiles a lane's sums, which then have at most 512 terms, move to the warp's sums in double.
inline constexpr int flush_tiles = 64;

template <class Real, int columns, int components, class Densities>
class FusedWarp {
 public:
  static constexpr FusedShape shape{sizeof(Real) == 4 ? Precision::float32 : Precision::float64, columns, components,
                                    Densities::data};
  static constexpr int lines = shape.lines();
  static constexpr int slots = shape.slots();
  static constexpr int sums = shape.sums();

  struct alignas(16) Shared {
    TileLine<Real> tiles[2][slots];
    TileLine<Real> derivatives[lines];
    Real coefficients[(1 + columns) * lines];
    Row offsets[slots + 1];  ///< Of each slot in the store, in bytes; negative if it has none.
    double totals[sums];
    double likelihoods[warp_lanes];
  };

  __device__ __forceinline__ FusedWarp(const FusedJob& job, Shared& shared)
      : job_(job), shared_(shared), lane_(static_cast<int>(threadIdx.x % warp_lanes)) {}

  /// The work of a block that is this warp alone.
  __device__ __forceinline__ void run() {
    const Row first = static_cast<Row>(blockIdx.x) * fused_tile_rows;
    set_up();
    start_tile(first, 0);
    read_coefficients(static_cast<const Real*>(job_.coefficients) +
                      static_cast<Row>(blockIdx.y) * (1 + columns) * lines);
    add_tiles(first, static_cast<Row>(gridDim.x) * fused_tile_rows, job_.rows);
    CUMIX_ROLLED
    for (int sum = lane_; sum < sums; sum += warp_lanes) {
      job_.partials[(static_cast<Row>(blockIdx.y) * sums + sum) * gridDim.x + blockIdx.x] = shared_.totals[sum];
    }
  }

  __device__ __forceinline__ void read_coefficients(const Real* coefficients) {
    constexpr int vectors = (1 + columns) * lines / width;
    CUMIX_UNROLL
    for (int done = 0; done < vectors; done += warp_lanes) {
      if (const int index = (done + lane_) * width; done + lane_ < vectors) {
        Wide::load(coefficients + index).store(shared_.coefficients + index);
      }
    }
  }

  /// Adds to the totals. The first tile must have been started, in buffer 0.
  template <class Index>
  __device__ __forceinline__ void add_tiles(Index first, Index step, Index end) {
    int buffer = 0;
    likelihood_ = 0;
    CUMIX_ROLLED
    do {
      LaneGradient<Real, shape> gradient(lane_);
      int tiles = 0;
      CUMIX_ROLLED
      do {
        finish_copies();
        __syncwarp();  // This tile has arrived, and every lane is done with the last.
        if (first + step < end) {
          start_tile(first + step, 1 - buffer);
        }
        forward(shared_.tiles[buffer], end - first);
        __syncwarp();
        gradient.add(shared_.tiles[buffer], shared_.derivatives);
        first += step;
        buffer = 1 - buffer;
      } while (++tiles < flush_tiles && first < end);
      gradient.flush(shared_.derivatives[0], shared_.totals);
    } while (first < end);
    add_likelihoods();
  }

  /// Slots that the store lacks are never copied over. They hold 0, or 1 for the weight.
  __device__ __forceinline__ void set_up() {
    CUMIX_ROLLED
    for (int slot = lane_; slot <= slots; slot += warp_lanes) {
      const int stored = job_.variants.slot(job_.slots[slot], job_.set_variants[blockIdx.y]);
      shared_.offsets[slot] = stored * job_.data_stride * Row{sizeof(Real)};
    }
    CUMIX_ROLLED
    for (int sum = lane_; sum < sums; sum += warp_lanes) {
      shared_.totals[sum] = 0;
    }
    CUMIX_ROLLED
    for (int slot = 0; slot < slots; ++slot) {
      const Real value = slot == slots - 1 ? 1 : 0;
      Pair{value, value}.store(shared_.tiles[0][slot] + lane_ * lane_rows);
      Pair{value, value}.store(shared_.tiles[1][slot] + lane_ * lane_rows);
    }
    __syncwarp();
  }

  /// In float the two halves of the warp copy one slot each, so the last may be one past the end.
  __device__ __forceinline__ void start_tile(Row first, int buffer) {
    constexpr int slot_lanes = fused_tile_rows / width;
    constexpr int together = warp_lanes / slot_lanes;
    const int row = lane_ % slot_lanes * width;
    const auto* from = reinterpret_cast<const char*>(static_cast<const Real*>(job_.data) + first + row);
    // All offsets are loaded first, because no load may move across a copy.
    Row offsets[divide_up(slots, together)];
    CUMIX_UNROLL
    for (int done = 0; done < slots; done += together) {
      offsets[done / together] = shared_.offsets[done + lane_ / slot_lanes];
    }
    CUMIX_UNROLL
    for (int done = 0; done < slots; done += together) {
      const Row offset = offsets[done / together];
      start_copy_if(offset >= 0, shared_.tiles[buffer][done] + lane_ * width, from + offset);
    }
  }

 private:
  using Wide = Vector<Real>;
  using Pair = Vector<Real, lane_rows>;
  static constexpr int width = Wide::size;

  static_assert(slots < max_fused_slots && components <= max_fused_components && lines % width == 0);
  static_assert(sizeof(Shared) <= 48 << 10, "more shared memory needs an opt-in");

  template <int size>
  __device__ __forceinline__ void predict(const TileLine<Real>* tile, Real (&work)[lane_rows][size]) const {
    CUMIX_UNROLL
    for (int column = -1; column < columns; ++column) {
      const Pair x = column < 0 ? Pair{} : Pair::load(tile[column] + lane_ * lane_rows);
      CUMIX_UNROLL
      for (int first = 0; first < lines; first += width) {
        const Wide coefficients = Wide::load(shared_.coefficients + (1 + column) * lines + first);
        CUMIX_UNROLL
        for (int at = 0; at < width * lane_rows; ++at) {
          const int row = at % lane_rows;
          const int line = first + at / lane_rows;
          if (column < 0) {
            work[row][line] = coefficients.at[line - first];
          } else if (line > 0) {
            work[row][line] += x.at[row] * coefficients.at[line - first];
          }
        }
      }
    }
  }

  /// Takes the lane's rows from their columns to the derivatives by the predictors.
  __device__ __forceinline__ void forward(const TileLine<Real>* tile, Row rows_left) {
    constexpr int log_density = lines + components;
    const int own = lane_ * lane_rows;
    Real work[lane_rows][log_density + 1];
    predict(tile, work);
    Densities::template run<shape>(job_, tile[0] + own, shared_.derivatives[0] + own, work);
    const Pair weights = Pair::load(tile[slots - 1] + own);
    CUMIX_UNROLL
    for (int row = 0; row < lane_rows; ++row) {
      const Real weight = own + row < rows_left ? weights.at[row] : Real(0);
      Real* const view = work[row];
      MixStage{components, 0, lines, log_density}(view, weight);
      LikelihoodStage{log_density}(view, weight);
      likelihood_ += view[log_density];
      CUMIX_UNROLL
      for (int k = 0; k < components; ++k) {
        GradientStage{FusedShape(shape).parameter_line(k), FusedShape::parameters, k, lines + k}(view, weight);
      }
    }
    CUMIX_UNROLL
    for (int line = 0; line < lines; ++line) {
      Pair{work[0][line], work[1][line]}.store(shared_.derivatives[line] + own);
    }
  }

  /// Lane 0 is the one that reads the log-likelihood's total again.
  __device__ __forceinline__ void add_likelihoods() {
    shared_.likelihoods[lane_] = likelihood_;
    __syncwarp();
    if (lane_ == 0) {
      double total = shared_.totals[0];
      for (const double term : shared_.likelihoods) {
        total += term;
      }
      shared_.totals[0] = total;
    }
  }

  const FusedJob& job_;
  Shared& shared_;
  int lane_;
  double likelihood_ = 0;
};

/// `resident` warps on a multiprocessor leave each thread 168 registers if it is 12, and 255 if it is 8.
template <class Real, int columns, int components, class Densities, int resident>
__global__ void __launch_bounds__(warp_lanes, resident) fused_kernel(const __grid_constant__ FusedJob job) {
  using Warp = FusedWarp<Real, columns, components, Densities>;
  Warp(job, *shared_memory<typename Warp::Shared>()).run();
}

}  // namespace cumix::cuda
