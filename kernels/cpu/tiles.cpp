#include <variant>

#include "kernels/cpu/distribution.hpp"
#include "kernels/cpu/forms.hpp"
#include "kernels/cpu/groups.hpp"
#include "kernels/cpu/levels.hpp"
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
        work_(static_cast<V*>(job.work)),
        variant_(job.variant),
        groups_(job) {}

  void run() {
    sweep_rows(job_.plan->first_sweep);
    sweep_rows(job_.plan->steps);
    sweep_table();
  }

 private:
  using V = TargetLane<Real>;
  using Blocks = Products<V>;
  static constexpr std::ptrdiff_t line = Lines<V>::vectors;
  static constexpr Precision precision = sizeof(Real) == 4 ? Precision::float32 : Precision::float64;
  static constexpr int rows_per_tile = line_bytes / sizeof(Real);

  [[nodiscard]] V* work_line(int index) const { return work_ + index * line; }

  /// std::visit would leave its exception's functions, compiled for this instruction set, for the linker to share.
  template <std::size_t... kinds>
  CUMIX_LANE void dispatch(const Step& step, std::index_sequence<kinds...> /*all*/) {
    ((step.index() == kinds ? run_step(*std::get_if<kinds>(&step)) : void()), ...);
  }

  [[nodiscard]] Real* cells(int index) const { return reinterpret_cast<Real*>(work_line(index)); }
  [[nodiscard]] int varied(int slot) const { return job_.variants.slot(slot, variant_); }

  /// Where the job keeps one of the plan's sums.
  [[nodiscard]] double* sum_at(int index) const {
    const SumRun* run = job_.runs;
    while (index >= run->first + run->count) {
      ++run;
    }
    return job_.sums + run->place + (index - run->first);
  }

  [[gnu::noinline]] void run_steps(const std::vector<Step>& steps) {
    records_ = job_.records;
    vectors_ = Blocks::vectors_for(end_);
    for (const Step& step : steps) {
      dispatch(step, std::make_index_sequence<std::variant_size_v<Step>>());
    }
  }

  void sweep_rows(const std::vector<Step>& steps) {
    const std::ptrdiff_t tile_bytes = static_cast<std::ptrdiff_t>(job_.stored_slots) * line_bytes;
    const int common_slots = job_.variants.count > 1 ? job_.variants.first_slot : job_.stored_slots;
    bool unit_weights = false;
    groups_.start_sweep();
    for (origin_ = job_.first_row / rows_per_tile * rows_per_tile; origin_ < job_.end_row && !steps.empty();
         origin_ += rows_per_tile) {
      const std::byte* tile = job_.tiles + origin_ / rows_per_tile * tile_bytes;
      const bool last = job_.end_row - origin_ <= rows_per_tile;
      data_ = reinterpret_cast<const V*>(tile);
      first_ = origin_ < job_.first_row ? static_cast<int>(job_.first_row - origin_) : 0;
      end_ = last ? static_cast<int>(job_.end_row - origin_) : rows_per_tile;
      prefetcher_ = {tile + tile_bytes, tile + tile_bytes + (last ? 0 : common_slots) * std::ptrdiff_t{line_bytes}};
      const bool whole = end_ - first_ == rows_per_tile;
      if (whole && job_.weight_slot >= 0) {
        weights_ = data_ + varied(job_.weight_slot) * line;
      } else if (!whole || !unit_weights) {
        write_weights();
        unit_weights = whole;
      }
      run_steps(steps);
      if (&steps == &job_.plan->steps) {
        write_outputs();
      }
    }
  }

  /// Rows of the tile that are not the job's get weight 0.
  void write_weights() {
    V* const weights = work_line(job_.plan->lines);
    const int vectors = Blocks::vectors_for(end_);
    for (int v = 0; v < vectors; ++v) {
      weights[v] = job_.weight_slot < 0 ? V(1) : data_[varied(job_.weight_slot) * line + v];
    }
    if (first_ > 0 || end_ < vectors * V::size) {
      __builtin_memset(cells(job_.plan->lines), 0, first_ * sizeof(Real));
      __builtin_memset(cells(job_.plan->lines) + end_, 0, (vectors * V::size - end_) * sizeof(Real));
    }
    weights_ = weights;
  }

  void sweep_table() {
    const PassPlan& plan = *job_.plan;
    variant_ = 0;
    for (Row first = job_.first_group; first < job_.end_group && !plan.table_steps.empty(); first += rows_per_tile) {
      end_ = job_.end_group - first < rows_per_tile ? static_cast<int>(job_.end_group - first) : rows_per_tile;
      groups_.table_as_rows(first, end_, plan.lines + 1);
      data_ = work_line(plan.lines + 1);
      weights_ = data_ + plan.table_weight * line;
      run_steps(plan.table_steps);
    }
  }

  void write_outputs() const {
    const Row shift = origin_ - job_.first_output;
    const Row first = first_ + shift < 0 ? -shift : first_;
    const Row end = end_ + shift > job_.output_rows ? job_.output_rows - shift : end_;
    const Target* next = job_.targets;
    for (const int index : job_.plan->output_lines) {
      const Target target = *next++;
      const Real* values = cells(index);
      if (job_.places != nullptr) {
        for (Row row = first; row < end; ++row) {
          target.put(job_.places[shift + row], values[row]);
        }
      } else if (target.type == CellType::float32) {
        write_run<float>(target, shift + first, values + first, end - first);
      } else {
        write_run<double>(target, shift + first, values + first, end - first);
      }
    }
  }

  template <class Out>
  static void write_run(Target target, Row first, const Real* values, Row count) {
    Out* const out = static_cast<Out*>(target.cells) + first * target.stride;
    const auto shift = static_cast<std::common_type_t<Real, Out>>(target.shift);
    if (target.stride == 1) {
#pragma omp simd
      for (Row row = 0; row < count; ++row) {
        out[row] = static_cast<Out>(values[row] + shift);
      }
    } else {
#pragma GCC unroll 4
      for (Row row = 0; row < count; ++row) {
        out[row * target.stride] = static_cast<Out>(values[row] + shift);
      }
    }
  }

  void run_step(const ScatterStep& step) {
    groups_.scatter(step, {origin_, first_, end_}, reinterpret_cast<const Real*>(data_),
                    reinterpret_cast<const Real*>(weights_));
  }
  void run_step(const GatherStep& step) { groups_.gather(step, {origin_, first_, end_}); }
  void run_step(const UniformStep& step) { groups_.draw(step, {origin_, first_, end_}); }

  void run_step(const LookupStep& step) const {
    LevelSteps<V>(data_, work_, {origin_, first_, end_}).look_up(step, coefficients_);
  }
  void run_step(const LevelStep& step) {
    LevelSteps<V>(data_, work_, {origin_, first_, end_}).add(step, weights_, *records_++, prefetcher_);
  }

  void run_step(const FormStep& step) {
    FormSteps<V> forms(step, data_ + varied(step.shape.first_data) * line, work_, coefficients_, vectors_, prefetcher_);
    if (step.task == FormStep::Task::values) {
      forms.write_values();
    } else if (step.task == FormStep::Task::sums) {
      forms.add_sums(sum_at(step.out));
    } else {
      forms.add_slopes();
    }
  }

  void run_step(const NetworkStep& step) const {
    const Network& network = layout_.networks[step.network];
    const int first = network.layers.front().first_coefficient;
    NetworkJob job{&network, step, data_, work_};
    if (job_.held.values != nullptr) {
      job.weights = static_cast<const Real*>(job_.held.values) + (first - layout_.coefficients);
      job.gradient = static_cast<Real*>(job_.held.gradient) + (first - layout_.coefficients);
      job.overwrites = origin_ + first_ == 0;
    } else {
      job.weights = coefficients_ + first;
      job.sums = step.backward ? sum_at(SumIndex::gradient + first) : nullptr;
    }
    job.vectors = vectors_;
    job.key = job_.key;
    job.origin = origin_;
    run_network<target_set>(job, precision);
  }

  void run_step(const LoadStep& step) const {
    for (int j = 0; j < step.count; ++j) {
      for (int v = 0; v < vectors_; ++v) {
        work_line(step.first_line + j)[v] =
            step.first_slot < 0 ? V(step.filler) : data_[varied(step.first_slot + j) * line + v];
      }
    }
  }

  void run_step(const DistributionStep& step) const {
    const int data = step.parts.front().data;
    run_distribution(step, precision, data_, varied(data) - data, work_, origin_, first_, end_, job_.key);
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
      Blocks::with_row_block(vectors_, [&]<int rows>() {
        Blocks::template forward<size, rows>(data_, columns.data(), columns.size(), coefficients, out, vectors_,
                                             prefetcher_);
      });
    });
  }

  /// out(j)[i] += the sum over rows of left(i) * right(j).
  template <class Left, class Right, class Out>
  void cross(int lefts, int rights, Left left_line, Right right_line, Out out_row) {
    Blocks::cross_lines(lefts, rights, left_line, right_line, out_row, vectors_, prefetcher_);
  }

  /// out(i) += the sum over rows of line(i).
  template <class Line, class Out>
  void totals(int count, Line line_of, Out out) const {
    Blocks::template in_blocks<Blocks::right_block>(count, [&]<int size>(int first) {
      const V* lines[size];
      double sums[size] = {};
      for (int i = 0; i < size; ++i) {
        lines[i] = line_of(first + i);
      }
      Blocks::with_row_block(vectors_, [&]<int rows>() { Blocks::template totals<size, rows>(lines, vectors_, sums); });
      for (int i = 0; i < size; ++i) {
        *out(first + i) += sums[i];
      }
    });
  }

  void run_step(const BackwardStep& step) {
    const std::vector<int>& columns = layout_.blocks[step.block].columns;
    const auto gradient = [&](int p) {
      return sum_at(SumIndex::gradient + layout_.predictors[step.predictors[p]].first_coefficient);
    };
    const auto derivatives = [&](int p) { return work_line(step.predictors[p]); };
    totals(step.predictors.size(), derivatives, gradient);
    cross(
        columns.size(), step.predictors.size(), [&](int c) { return data_ + columns[c] * line; }, derivatives,
        [&](int p) { return gradient(p) + 1; });
  }

  /// Forms products [first, end) of a step, and crosses them with its weights.
  void cross_products(const CrossStep& step, int first, int end) {
    const ProductStage* const products = step.products.data() + first;
    for (int i = 0; i < end - first; ++i) {
      const ProductStage product = products[i];
      for (int v = 0; v < vectors_; ++v) {
        product(Lines<const V>{data_ + v}, Lines<V>{work_ + v});
      }
    }
    cross(
        end - first, step.weights, [&](int i) { return work_line(products[i].out); },
        [&](int j) { return work_line(step.first_weight + j); },
        [&, out = sum_at(step.out) + first](int j) { return out + j * step.out_stride; });
  }

  /// The same sums for products that share their left column, which multiplies the weights instead.
  void cross_weighted(const CrossStep& step, int first, int end) {
    const ProductStage* const products = step.products.data() + first;
    const V* const shared = data_ + products[0].left * line;
    const int vectors = vectors_;
    for (int j = 0; j < step.weights; ++j) {
      const V* const weight = work_line(step.first_weight + j);
      V* const out = work_line(products[j].out);
      for (int v = 0; v < vectors; ++v) {
        out[v] = shared[v] * weight[v];
      }
    }
    cross(
        end - first, step.weights, [&](int i) { return data_ + products[i].right * line; },
        [&](int j) { return work_line(products[j].out); },
        [&, out = sum_at(step.out) + first](int j) { return out + j * step.out_stride; });
  }

  void run_step(const CrossStep& step) {
    const int count = step.products.size();
    int done = 0;
    for (int first = 0, end = 0; first<count; first = end> first ? end : first + 1) {
      const int left = step.products[first].left;
      end = first;
      while (end < count && left != ProductStage::intercept && step.products[end].left == left &&
             step.products[end].right != ProductStage::intercept) {
        ++end;
      }
      if (end - first > 2 * step.weights) {
        cross_products(step, done, first);
        cross_weighted(step, first, end);
        done = end;
      }
    }
    cross_products(step, done, count);
  }

  void run_step(const TotalStep& step) const {
    double* const out = sum_at(step.out);
    totals(step.count, [&](int i) { return work_line(step.first_line + i); }, [&](int i) { return out + i; });
  }

  void run_step(const FactorStep& step) const {
    FactorStage stage = step.stage;
    stage.smoothing = job_.smoothing;
    stage.data = varied(stage.data);
    step.family->cpu[static_cast<int>(target_set)][static_cast<int>(precision)](stage, data_, work_, vectors_);
  }

  template <class Stage>
  void run_step(const StageStep<Stage>& step) {
    if constexpr (std::is_same_v<Stage, LinkStage>) {
      run_stages<1>(step);
    } else {
      Blocks::with_row_block(vectors_, [&]<int rows>() { run_stages<rows>(step); });
    }
  }

  template <int width, class Stage>
  [[gnu::flatten]] void run_stages(const StageStep<Stage>& step) {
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
  int variant_;  ///< The table has only one.
  GroupSteps<Real, V> groups_;
  const V* data_ = nullptr;
  const V* weights_ = nullptr;
  LevelRecords* records_ = nullptr;  ///< Of the next LevelStep.
  Row origin_ = 0;                   ///< The tile's row 0.
  int first_ = 0;                    ///< The job's rows within it.
  int end_ = 0;
  int vectors_ = 0;
  Prefetcher<V> prefetcher_;
};

template <class Real>
void run_tiles(const TileJob& job) {
  [[maybe_unused]] const FlushToZero flushing;
  TileRunner<Real>(job).run();
}

}  // namespace

template <>
TileFunction tile_function<target_set>(Precision precision) {
  return precision == Precision::float32 ? run_tiles<float> : run_tiles<double>;
}

}  // namespace cumix::cpu
