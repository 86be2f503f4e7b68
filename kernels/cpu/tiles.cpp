#include <variant>

#include "kernels/cpu/products.hpp"
#include "kernels/cpu/target.hpp"

namespace cumix::cpu {
namespace {

/// Runs the steps of a plan on one tile after another.
template <class Real>
class TileRunner {
 public:
  explicit TileRunner(const TileJob& job)
      : job_(job),
        layout_(job.plan->layout),
        coefficients_(static_cast<const Real*>(job.coefficients)),
        work_(static_cast<V*>(job.work)) {}

  void run() {
    const std::ptrdiff_t tile_bytes = static_cast<std::ptrdiff_t>(job_.slots) * line_bytes;
    const std::byte* tile = job_.tiles;
    for (Row first = 0; first < job_.rows; first += rows_per_tile, tile += tile_bytes) {
      const Row left = job_.rows - first;
      const int rows = left < rows_per_tile ? static_cast<int>(left) : rows_per_tile;
      data_ = reinterpret_cast<const V*>(tile);
      vectors_ = divide_up(rows, V::size * Blocks::row_block) * Blocks::row_block;
      prefetcher_ = {tile + tile_bytes, tile + (left > rows_per_tile ? 2 : 1) * tile_bytes};
      if (job_.weighted) {
        weights_ = data_ + (job_.slots - 1) * line;
      } else if (first == 0 || rows < rows_per_tile) {
        write_unit_weights(rows);
      }
      for (const Step& step : job_.plan->steps) {
        dispatch(step, std::make_index_sequence<std::variant_size_v<Step>>());
      }
      write_outputs(first, rows);
    }
  }

 private:
  using V = TargetLane<Real>;
  using Blocks = Products<V>;
  static constexpr std::ptrdiff_t line = Lines<V>::vectors;
  static constexpr int rows_per_tile = line_bytes / sizeof(Real);

  [[nodiscard]] V* work_line(int index) const { return work_ + index * line; }

  /// std::visit would leave its exception's functions, compiled for this instruction set, for the linker to share.
  template <std::size_t... kinds>
  void dispatch(const Step& step, std::index_sequence<kinds...> /*all*/) {
    ((step.index() == kinds ? run_step(*std::get_if<kinds>(&step)) : void()), ...);
  }

  void write_unit_weights(int rows) {
    V* weights = work_line(job_.plan->lines);
    for (int v = 0; v < vectors_; ++v) {
      weights[v] = V(1);
    }
    for (int row = rows; row < vectors_ * V::size; ++row) {
      reinterpret_cast<Real*>(weights)[row] = 0;
    }
    weights_ = weights;
  }

  void write_outputs(Row first, int rows) const {
    double* out = job_.outputs + first;
    for (const int index : job_.plan->output_lines) {
      const auto* values = reinterpret_cast<const Real*>(work_line(index));
#pragma omp simd
      for (int row = 0; row < rows; ++row) {
        out[row] = values[row];
      }
      out += job_.output_stride;
    }
  }

  void run_step(const ForwardStep& step) {
    const std::vector<int>& columns = layout_.blocks[step.block].columns;
    Blocks::template in_blocks<Blocks::predictor_block>(step.predictors.size(), [&]<int size>(int first) {
      const Real* coefficients[size];
      V* out[size];
      for (int p = 0; p < size; ++p) {
        const int predictor = step.predictors[first + p];
        coefficients[p] = coefficients_ + layout_.predictors[predictor].first_coefficient;
        out[p] = work_line(predictor);
      }
      Blocks::template forward<size>(data_, columns.data(), columns.size(), coefficients, out, vectors_, prefetcher_);
    });
  }

  /// out(j)[i] += the sum over rows of left(i) * right(j).
  template <class Left, class Right, class Out>
  void cross(int lefts, int rights, Left left_line, Right right_line, Out out_row) {
    Blocks::template in_blocks<Blocks::right_block>(rights, [&]<int right_size>(int first_right) {
      const V* right[right_size];
      double* out[right_size];
      for (int j = 0; j < right_size; ++j) {
        right[j] = right_line(first_right + j);
        out[j] = out_row(first_right + j);
      }
      const auto block = [&]<int left_size>(int first_left) {
        const V* left[left_size];
        for (int i = 0; i < left_size; ++i) {
          left[i] = left_line(first_left + i);
        }
        Blocks::template cross<left_size, right_size>(left, right, out, first_left, vectors_, prefetcher_);
      };
      Blocks::template in_blocks<Blocks::left_block>(lefts, block);
    });
  }

  void run_step(const BackwardStep& step) {
    const std::vector<int>& columns = layout_.blocks[step.block].columns;
    const auto gradient = [&](int p) {
      return job_.sums + SumIndex::gradient + layout_.predictors[step.predictors[p]].first_coefficient;
    };
    for (int p = 0; p < step.predictors.size(); ++p) {
      *gradient(p) += Blocks::total(work_line(step.predictors[p]), vectors_);
    }
    cross(
        columns.size(), step.predictors.size(), [&](int c) { return data_ + columns[c] * line; },
        [&](int p) { return work_line(step.predictors[p]); }, [&](int p) { return gradient(p) + 1; });
  }

  void run_step(const CrossStep& step) {
    for (const ProductStage product : step.products) {
      for (int v = 0; v < vectors_; ++v) {
        product(Lines<const V>{data_ + v}, Lines<V>{work_ + v});
      }
    }
    cross(
        step.products.size(), step.weights, [&](int i) { return work_line(step.products[i].out); },
        [&](int j) { return work_line(step.first_weight + j); },
        [&](int j) { return job_.sums + step.out + j * step.out_stride; });
  }

  void run_step(const TotalStep& step) const {
    for (int i = 0; i < step.count; ++i) {
      job_.sums[step.out + i] += Blocks::total(work_line(step.first_line + i), vectors_);
    }
  }

  void run_step(const FactorStep& step) const {
    constexpr Precision precision = sizeof(Real) == 4 ? Precision::float32 : Precision::float64;
    FactorStage stage = step.stage;
    stage.smoothing = job_.smoothing;
    step.family->cpu[static_cast<int>(target_set)][static_cast<int>(precision)](stage, data_, work_, vectors_);
  }

  template <class Stage>
  [[gnu::flatten]] void run_step(const StageStep<Stage>& step) {
    constexpr int width = Blocks::row_block;
    using Wide = typename V::template Resized<width>;
    auto* const work = reinterpret_cast<Wide*>(work_);
    const auto* const weights = reinterpret_cast<const Wide*>(weights_);
    const int count = vectors_ / width;
    Prefetcher<V> prefetcher = prefetcher_;
    for (const Stage stage : step.stages) {
      for (int v = 0; v < count; ++v) {
        prefetcher.advance();
        stage(Lines<Wide>{work + v}, weights[v]);
      }
    }
    prefetcher_ = prefetcher;
  }

  const TileJob& job_;
  const Layout& layout_;
  const Real* coefficients_;
  V* work_;
  const V* data_ = nullptr;
  const V* weights_ = nullptr;
  int vectors_ = 0;
  Prefetcher<V> prefetcher_;
};

template <class Real>
void run_tiles(const TileJob& job) {
#ifdef __SSE2__
  // Posteriors underflow all the time, and some processors take a hundred cycles over each subnormal number.
  const unsigned control = _mm_getcsr();
  _mm_setcsr(control | _MM_FLUSH_ZERO_ON);
#endif
  TileRunner<Real>(job).run();
#ifdef __SSE2__
  _mm_setcsr(control);
#endif
}

}  // namespace

template <>
TileFunction tile_function<target_set>(Precision precision) {
  return precision == Precision::float32 ? run_tiles<float> : run_tiles<double>;
}

}  // namespace cumix::cpu
