#include <algorithm>
#include <stdexcept>

#include "kernels/cuda/cross_kernel.hpp"
#include "kernels/cuda/views.cuh"

// A block takes its rows in strips, and copies the next into shared memory while it works on this one. A warp has 32 of
// the patch's pairs and all its rights. Within each square of 8 pairs and 8 rights a lane has one pair and two rights,
// as the tensor cores want it.

namespace cumix::cuda {
namespace {

constexpr int side = 8;  ///< Of a square.
constexpr int lane_pairs = warp_lanes / side;
constexpr int most_squares = 6;  ///< Along the rights.
constexpr int most_lefts = 32;
constexpr int most_weights = 48;
constexpr int line_vectors = 8;  ///< In a strip.
constexpr int most_lines = 112;
static_assert(most_lines >= most_weights + block_threads / most_weights + most_squares * side);

template <class Real>
class CrossBlock {
 public:
  using Wide = Vector<Real>;

  /// The lines are the weights, the lefts and the rights. One vector of padding keeps them in different banks.
  struct Shared {
    Wide strips[2][most_lines][line_vectors + 1];
    const Real* sources[most_lines];  ///< Null for a line of ones.
  };

  __device__ __forceinline__ CrossBlock(const Tile& tile, const CrossJob& job)
      : tile_(tile),
        job_(job),
        shared_(*shared_memory<Shared>()),
        patch_(job.patches[blockIdx.x]),
        thread_(static_cast<int>(threadIdx.x)),
        first_right_line_(job.weights + patch_.lefts) {}

  __device__ __forceinline__ void run() {
    set_up();
    const int first = static_cast<int>(blockIdx.z) * job_.block_rows;
    const int end = first + job_.block_rows < tile_.rows ? first + job_.block_rows : tile_.rows;
    start_strip(first, 0);
    CUMIX_ROLLED
    for (int row = first, buffer = 0; row < end; row += strip_rows, buffer = 1 - buffer) {
      finish_copies();
      __syncthreads();  // This strip has arrived, and every thread is done with the last.
      if (row + strip_rows < end) {
        start_strip(row + strip_rows, 1 - buffer);
      }
      if (squares_ > 0) {
        add(shared_.strips[buffer]);
      }
    }
    write();
  }

 private:
  using Line = Wide[line_vectors + 1];
  static constexpr int strip_rows = line_vectors * Wide::size;

  [[nodiscard]] __device__ int pairs() const { return job_.weights * patch_.lefts; }
  [[nodiscard]] __device__ int first_pair() const { return thread_ / warp_lanes * warp_lanes; }
  /// A lane's place in a square.
  [[nodiscard]] __device__ int down() const { return thread_ % warp_lanes / 4; }
  [[nodiscard]] __device__ int across() const { return thread_ % 4; }
  [[nodiscard]] __device__ int pair(int own) const { return first_pair() + own * side + down(); }

  [[nodiscard]] __device__ const Real* source_of(int line) const {
    if (line < job_.weights) {
      const Row index = static_cast<Row>(job_.first_weight + line) * tile_.sets + blockIdx.y;
      return static_cast<const Real*>(tile_.work) + index * tile_.rows;
    }
    const int right = line - first_right_line_;
    const int slot = right < 0               ? job_.lefts[patch_.first_left + line - job_.weights].slot
                     : right < patch_.rights ? job_.rights[patch_.first_right + right]
                                             : ProductStage::intercept;
    return slot == ProductStage::intercept ? nullptr : static_cast<const Real*>(tile_.data) + slot * tile_.data_stride;
  }

  __device__ __forceinline__ void set_up() {
    if (thread_ < most_lines) {
      shared_.sources[thread_] = source_of(thread_);
      Wide ones;
      for (Real& one : ones.at) {
        one = 1;
      }
      for (int index = 0; index < line_vectors; ++index) {
        shared_.strips[0][thread_][index] = ones;
        shared_.strips[1][thread_][index] = ones;
      }
    }
    if (first_pair() < pairs()) {
      const int last = (first_pair() + warp_lanes < pairs() ? first_pair() + warp_lanes : pairs()) - 1;
      const int reach = job_.lefts[patch_.first_left + last / job_.weights].rights - patch_.first_right;
      squares_ = divide_up(reach < patch_.rights ? reach : patch_.rights, side);
    }
    CUMIX_UNROLL
    for (int own = 0; own < lane_pairs; ++own) {
      const int index = pair(own) < pairs() ? pair(own) : 0;
      weight_lines_[own] = index % job_.weights;
      left_lines_[own] = job_.weights + index / job_.weights;
    }
    __syncthreads();
  }

  __device__ __forceinline__ void start_strip(int row, int buffer) {
    constexpr int together = block_threads / line_vectors;
    const int vector = thread_ % line_vectors;
    CUMIX_UNROLL
    for (int done = 0; done < most_lines; done += together) {
      const int line = done + thread_ / line_vectors;
      if (const Real* source = shared_.sources[line]) {
        start_copy_if(true, &shared_.strips[buffer][line][vector], source + row + vector * Wide::size);
      }
    }
  }

  __device__ __forceinline__ void form_pairs(const Line* strip, int vector, Wide (&formed)[lane_pairs]) const {
    CUMIX_UNROLL
    for (int own = 0; own < lane_pairs; ++own) {
      const Wide weight = strip[weight_lines_[own]][vector];
      const Wide left = strip[left_lines_[own]][vector];
      CUMIX_UNROLL
      for (int i = 0; i < Wide::size; ++i) {
        formed[own].at[i] = weight.at[i] * left.at[i];
      }
    }
  }

  /// With tensor cores the four lanes across a square bring a quarter of the rows each. Without, each goes through all.
  __device__ __forceinline__ void add(const Line* strip) {
    constexpr bool shares = has_tensor_cores<Real>;
    const Line* rights = strip + first_right_line_;
    CUMIX_ROLLED
    for (int index = 0; index < (shares ? line_vectors / 4 : line_vectors); ++index) {
      const int vector = shares ? 2 * across() + index : index;
      Wide formed[lane_pairs];
      form_pairs(strip, vector, formed);
      CUMIX_UNROLL
      for (int square = 0; square < most_squares; ++square) {
        if (square >= squares_) {
          break;
        }
        if constexpr (shares) {
          const Wide right = rights[square * side + down()][vector];
          CUMIX_UNROLL
          for (int own = 0; own < lane_pairs; own += 2) {
            add_on_tensor_cores(sums_[own][square], sums_[own + 1][square], formed[own].at, formed[own + 1].at,
                                right.at);
          }
        } else {
          add_alone(formed, rights[square * side + 2 * across()][vector], square, 0);
          add_alone(formed, rights[square * side + 2 * across() + 1][vector], square, 1);
        }
      }
    }
  }

  __device__ __forceinline__ void add_alone(const Wide (&formed)[lane_pairs], Wide right, int square, int which) {
    CUMIX_UNROLL
    for (int at = 0; at < Wide::size * lane_pairs; ++at) {
      sums_[at % lane_pairs][square][which] += formed[at % lane_pairs].at[at / lane_pairs] * right.at[at / lane_pairs];
    }
  }

  __device__ __forceinline__ void write() const {
    CUMIX_UNROLL
    for (int own = 0; own < lane_pairs; ++own) {
      if (pair(own) >= pairs()) {
        break;
      }
      const CrossLeft left = job_.lefts[patch_.first_left + pair(own) / job_.weights];
      const Row column =
          (static_cast<Row>(blockIdx.z) * job_.weights + pair(own) % job_.weights) * tile_.sets + blockIdx.y;
      Real* const out = static_cast<Real*>(job_.partials) + column * job_.products + left.first_product;
      CUMIX_UNROLL
      for (int at = 0; at < 2 * most_squares; ++at) {
        const int right = at / 2 * side + 2 * across() + at % 2;
        if (right < patch_.rights && patch_.first_right + right < left.rights) {
          out[patch_.first_right + right] = sums_[own][at / 2][at % 2];
        }
      }
    }
  }

  const Tile& tile_;
  const CrossJob& job_;
  Shared& shared_;
  const CrossPatch& patch_;
  int thread_;
  int first_right_line_;
  int squares_ = 0;  ///< Those that any of the warp's lefts reach.
  int weight_lines_[lane_pairs] = {};
  int left_lines_[lane_pairs] = {};
  Real sums_[lane_pairs][most_squares][2] = {};
};

template <class Real>
__global__ void __launch_bounds__(block_threads, 3)
    cross_kernel(const __grid_constant__ Tile tile, const __grid_constant__ CrossJob job) {
  CrossBlock<Real>(tile, job).run();
}

}  // namespace

CrossLists::CrossLists(std::span<const ProductStage> products, int weights) {
  if (weights > most_weights) {
    throw std::logic_error("a plan has more weights in one cross than the GPU's kernel takes");
  }
  for (int index = 0; index < products.size(); ++index) {
    if (index == 0 || products[index].left != lefts.back().slot) {
      lefts.push_back({products[index].left, 0, index});
    }
    if (++lefts.back().rights > rights.size()) {
      rights.push_back(products[index].right);
    }
  }
  // From the last left back, so that a triangle's longest blocks start first and its one ragged patch is the smallest.
  const int together = std::min(most_lefts, block_threads / weights);
  for (auto end = static_cast<int>(lefts.size()); end > 0; end -= together) {
    const int count = std::min(together, end);
    const int reach = lefts[end - 1].rights;
    const int each = divide_up(divide_up(reach, side), divide_up(reach, most_squares * side)) * side;
    for (int first = 0; first < reach; first += each) {
      patches.push_back({end - count, count, first, std::min(each, reach - first)});
    }
  }
}

void sum_crosses(const Tile& tile, const CrossJob& job) {
  const dim3 blocks(job.patch_count, tile.sets, divide_up(tile.rows, job.block_rows));
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(cross_kernel<Real>, {blocks, block_threads, sizeof(typename CrossBlock<Real>::Shared), tile.stream}, tile,
           job);
  });
}

}  // namespace cumix::cuda
