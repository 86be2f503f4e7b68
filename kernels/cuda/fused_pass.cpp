#include <algorithm>
#include <limits>
#include <set>
#include <stdexcept>
#include <string_view>

#include "kernels/cuda/fused.hpp"
#include "kernels/cuda/step_kernels.hpp"

namespace cumix::cuda {
namespace {

/// A warp's set-up and its last flush cost about as much as a tile, so it should get several, unless a
/// training step waits for it.
constexpr Row min_warp_tiles = 4;

/// The place of a built-in family in the list, or -1.
template <class... Families>
int index_in(families::List<Families...> /*list*/, const Family& family) {
  constexpr std::string_view names[] = {Families::traits.name...};
  const auto found = std::ranges::find(names, family.traits.name);
  return family.builtin_index < 0 || found == std::end(names) ? -1 : static_cast<int>(found - names);
}

template <class... Kinds>
bool holds_any(const Step& step) {
  return (std::holds_alternative<Kinds>(step) || ...);
}

/// The kernels have the stages of a plain gradient built in. The steps themselves are checked, so that a plan with any
/// further kind, such as those of groups, links and known labels, takes the general path.
bool has_only_fused_steps(const PassPlan& plan) {
  const auto is_fused = [](const Step& step) {
    return holds_any<ForwardStep, FactorStep, StageStep<MixStage>, StageStep<LikelihoodStage>, TotalStep,
                     StageStep<GradientStage>, BackwardStep>(step);
  };
  return plan.sums.size > 0 && plan.request == SumRequest{} && plan.layout.gate == nullptr &&
         std::ranges::all_of(plan.steps, is_fused);
}

int position(const std::vector<int>& sorted, int value) {
  return static_cast<int>(std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin());
}

class FusedPass final : public DevicePass {
 public:
  FusedPass(const Store& store, const PassPlan& plan, const FusedModel& model)
      : DevicePass(plan),
        store_(store),
        context_(*store.context),
        kernel_(*model.kernel),
        blocks_(count_blocks()),
        job_(describe_job(store, plan.layout, model)) {
    place_coefficients(model);
  }

  void sum(Coefficients coefficients, std::span<double> sums) override {
    const Turn turn(context_);
    const Row size = plan().sums.size;
    const Row sets = std::ssize(sums) / size;
    const Row fitting = context_.scratch_bytes / sizeof(double) / kernel_.shape.sums() / blocks_;
    const Row batch = std::clamp<Row>(fitting, 1, max_fused_sets);
    for (Row first = 0; first < sets; first += batch) {
      const Row count = std::min(batch, sets - first);
      run(some_sets(coefficients, plan().layout, first, count), count, sums.data() + first * size);
    }
  }

  void sum_rows(Coefficients coefficients, Row first, Row end, std::span<double> sums) override {
    if (!general_) {
      const Turn turn(context_);
      general_ = make_general_pass(store_, plan());
    }
    general_->sum_rows(coefficients, first, end, sums);
  }

  [[nodiscard]] SparseMap packing() const override { return packing_; }
  [[nodiscard]] SparseMap unpacking() const override { return unpacking_; }

  void queue_sums(const void* packed, const RandomKey* /*key*/, double* sums) override {
    job_.smoothing = 0;
    job_.set_variants[0] = 0;
    queue(packed, 1, sums);
  }

  void write(Coefficients /*coefficients*/, Row /*first*/, Row /*count*/, std::span<double> /*values*/) override {
    throw std::logic_error("a plan of sums has no outputs");
  }

  std::vector<Row> extreme_rows(Coefficients /*coefficients*/, Row /*count*/, bool /*highest*/) override {
    throw std::logic_error("a plan of sums has no outputs");
  }

 private:
  /// As many as the device holds at once. It does not depend on the sets, and so neither does the order of the sums.
  [[nodiscard]] int count_blocks() const {
    check(cudaFuncSetAttribute(kernel_.function, cudaFuncAttributePreferredSharedMemoryCarveout,
                               cudaSharedmemCarveoutMaxShared),
          "loading a fused kernel");
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel_.function, warp_lanes, kernel_.shared_bytes),
          "loading a fused kernel");
    const Row useful = divide_up(store_.rows, (store_.refilled ? 1 : min_warp_tiles) * fused_tile_rows);
    return static_cast<int>(std::max<Row>(1, std::min<Row>(useful, resident * context_.multiprocessors)));
  }

  /// Finds where each coefficient and its derivative are in the padded model. A component that only pads the shape has
  /// a logit of minus infinity, and so no mass.
  void place_coefficients(const FusedModel& model) {
    const Layout& layout = plan().layout;
    const FusedShape& shape = kernel_.shape;
    std::vector<int> coefficients(layout.coefficients);
    std::vector<int> sums(plan().sums.size);
    const auto place_predictor = [&](int predictor, int line) {
      const std::vector<int>& slots = layout.columns(predictor);
      for (int j = 0, index = layout.predictors[predictor].first_coefficient; j <= slots.size(); ++j, ++index) {
        const int column = j == 0 ? -1 : position(model.columns, slots[j - 1]);
        coefficients[index] = shape.coefficient(column, line);
        sums[SumIndex::gradient + index] = shape.gradient(column, line);
      }
    };
    for (const Factor& factor : layout.factors) {
      place_predictor(layout.first_logit() + factor.component, factor.component);
      for (int j = 0; j < factor.family->traits.parameter_count; ++j) {
        place_predictor(factor.first_predictor + j, shape.parameter_line(factor.component) + j);
      }
    }
    packing_ = selection(shape.coefficients(), coefficients).transposed();
    std::fill(packing_.constants.begin() + layout.components, packing_.constants.begin() + shape.components,
              -std::numeric_limits<double>::infinity());
    unpacking_ = selection(shape.sums(), sums);
  }

  /// Queues the kernels for sets that the job describes.
  void queue(const void* packed, Row sets, double* totals) {
    const Row size = kernel_.shape.sums();
    job_.partials = context_.partials.reserve<double>(sets * size * blocks_);
    job_.coefficients = packed;
    kernel_.launch({dim3(blocks_, sets), warp_lanes, kernel_.shared_bytes, context_.stream()}, job_);
    sum_runs(Precision::float64, job_.partials, sets * size, blocks_, totals, context_.stream());
  }

  void run(Coefficients coefficients, Row sets, double* sums) {
    std::vector<double> packed;
    for (Row set = 0; set < sets; ++set) {
      std::ranges::copy(packing_(coefficients.values.subspan(set * packing_.columns)), std::back_inserter(packed));
    }
    job_.smoothing = coefficients.smoothing;
    std::ranges::fill(job_.set_variants, 0);
    std::ranges::copy(coefficients.variants, job_.set_variants);
    std::vector<double> padded(sets * unpacking_.columns);
    auto* totals = context_.results.reserve<double>(padded.size());
    queue(context_.upload_coefficients(std::move(packed), store_.precision), sets, totals);
    context_.fetch<double>(totals, padded);
    for (Row set = 0; set < sets; ++set) {
      sums = std::ranges::copy(unpacking_(std::span(padded).subspan(set * unpacking_.columns)), sums).out;
    }
  }

  const Store& store_;
  Context& context_;
  const FusedKernel& kernel_;
  int blocks_;
  FusedJob job_;
  SparseMap packing_;
  SparseMap unpacking_;
  std::unique_ptr<Pass> general_;  ///< The kernels take all rows, so this serves for some.
};

}  // namespace

std::optional<FusedModel> fuse(const PassPlan& plan, Precision precision) {
  const Layout& layout = plan.layout;
  if (!has_only_fused_steps(plan) || layout.factors.size() != layout.components ||
      !layout.columns(layout.first_logit()).empty()) {
    return std::nullopt;
  }
  std::set<int> columns;
  for (const ColumnBlock& block : layout.blocks) {
    columns.insert(block.columns.begin(), block.columns.end());
  }
  std::set<int> data;
  bool all_normal = true;
  for (const Factor& factor : layout.factors) {
    const Family& family = *factor.family;
    if (index_in(FusedFamilies{}, family) < 0) {
      return std::nullopt;
    }
    all_normal = all_normal && index_in(families::List<families::Normal>{}, family) == 0;
    for (int j = 0; j < family.traits.data_count; ++j) {
      data.insert(factor.first_data + j);
    }
  }
  for (const std::span<const FusedKernel> kernels : {normal_kernels(), builtin_kernels()}) {
    for (const FusedKernel& kernel : kernels) {
      const FusedShape& shape = kernel.shape;
      if (shape.precision == precision && (all_normal || !kernel.normal_only) && columns.size() <= shape.columns &&
          layout.components <= shape.components && data.size() <= shape.data) {
        return FusedModel{&kernel, {columns.begin(), columns.end()}, {data.begin(), data.end()}};
      }
    }
  }
  return std::nullopt;
}

FusedJob describe_job(const Store& store, const Layout& layout, const FusedModel& model) {
  const FusedShape& shape = model.kernel->shape;
  FusedJob job;
  job.data = store.at(0);
  job.data_stride = store.stride;
  job.rows = store.rows;
  job.variants = store.variants;
  std::ranges::fill(job.slots, -1);
  std::ranges::copy(model.columns, job.slots);
  std::ranges::copy(model.data, job.slots + shape.columns);
  job.slots[shape.slots() - 1] = store.weighted ? store.slots - 1 : -1;
  std::ranges::fill(job.families, -1);
  for (const Factor& factor : layout.factors) {
    job.families[factor.component] = index_in(FusedFamilies{}, *factor.family);
    job.first_data[factor.component] = shape.columns + position(model.data, factor.first_data);
  }
  return job;
}

std::unique_ptr<DevicePass> make_fused_pass(const Store& store, const PassPlan& plan) {
  const std::optional<FusedModel> model = fuse(plan, store.precision);
  return model ? std::make_unique<FusedPass>(store, plan, *model) : nullptr;
}

}  // namespace cumix::cuda
