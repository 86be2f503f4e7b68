#include "kernels/cuda/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/cross_kernel.hpp"
#include "kernels/cuda/form_kernels.hpp"
#include "kernels/cuda/launchers.hpp"

namespace cumix::cuda {
namespace {

/// Calls action(position, length) for each run of consecutive columns. A product for each run reads no column that the
/// block leaves out, so a value that is not finite there cannot reach its predictors.
template <class Action>
void for_each_run(const std::vector<int>& columns, Action action) {
  for (int first = 0, end = 0; first < columns.size(); first = end) {
    do {
      ++end;
    } while (end < columns.size() && columns[end] == columns[end - 1] + 1);
    action(first, end - first);
  }
}

/// Orders the predictors by block, and leaves the other lines where they are.
std::vector<int> place_lines(const PassPlan& plan) {
  std::vector<int> places(plan.lines);
  std::iota(places.begin(), places.end(), 0);
  int next = 0;
  for (const Step& step : plan.steps) {
    if (const auto* forward = std::get_if<ForwardStep>(&step)) {
      for (const int predictor : forward->predictors) {
        places[predictor] = next++;
      }
    }
  }
  return places;
}

}  // namespace

Schedule::Schedule(const Store& store, const PassPlan& plan) : store_(store), plan_(plan), places_(place_lines(plan)) {
  add_list(places_);
  sweeps_ = {translate(plan.first_sweep), translate(plan.steps), translate(plan.table_steps)};
  store.context->send<std::byte>(lists_, device_lists_);
}

Schedule::Actions Schedule::translate(std::span<const Step> steps) {
  const auto add_step = [&]<class Kind>(const Kind& step) -> std::size_t {
    if constexpr (requires { step.stages; }) {
      for (const auto& stage : step.stages) {
        waiting_stages_.push_back(AnyStage::of(stage));
      }
    } else if constexpr (RowStep<Kind>) {
      waiting_stages_.push_back(AnyStage::of(step));
    } else if constexpr (std::is_same_v<Kind, FactorStep>) {
      flush_stages();
      return add_factors(steps);
    } else if constexpr (std::is_same_v<Kind, CrossStep>) {
      flush_stages();
      return add_crosses(steps);
    } else {
      flush_stages();
      add(step);
    }
    return 1;
  };
  while (!steps.empty()) {
    steps = steps.subspan(std::visit(add_step, steps.front()));
  }
  flush_stages();
  return std::exchange(actions_, {});
}

std::vector<double> Schedule::pack(std::span<const double> coefficients) const {
  const Row size = plan_.layout.coefficients;
  const Row sets = std::ssize(coefficients) / size;
  std::vector<double> packed(packed_size_ * sets);
  for (const Segment& segment : segments_) {
    double* column = packed.data() + segment.offset * sets;
    for (const int first : segment.firsts) {
      for (Row set = 0; set < sets; ++set, column += segment.stride) {
        std::copy_n(coefficients.data() + set * size + first, segment.length, column);
      }
    }
  }
  return packed;
}

void Schedule::run(Sweep sweep, const TileJob& job) const {
  for (const auto& action : sweeps_[static_cast<int>(sweep)]) {
    action(job);
  }
}

std::size_t Schedule::add_factors(std::span<const Step> steps) {
  const auto& head = std::get<FactorStep>(steps.front());
  std::vector<FactorStage> stages;
  for (const Step& step : steps) {
    const auto* factor = std::get_if<FactorStep>(&step);
    if (factor == nullptr || factor->family != head.family || factor->stage.work != head.stage.work) {
      break;
    }
    stages.push_back(factor->stage);
  }
  actions_.emplace_back([this, launch = launchers(*head.family).run_factors, work = head.stage.work,
                         list = add_list(stages), count = static_cast<int>(stages.size())](const TileJob& job) {
    launch(job.tile, {work, on_device<FactorStage>(list), count, job.smoothing});
  });
  return stages.size();
}

void Schedule::flush_stages() {
  if (const auto count = static_cast<int>(waiting_stages_.size()); count > 0) {
    actions_.emplace_back([this, count, list = add_list(waiting_stages_)](const TileJob& job) {
      run_stages(job.tile, on_device<AnyStage>(list), count);
    });
    waiting_stages_.clear();
  }
}

std::vector<int> Schedule::coefficients_at(const std::vector<int>& predictors, int shift) const {
  std::vector<int> indices(predictors.size());
  std::transform(predictors.begin(), predictors.end(), indices.begin(),
                 [&](int predictor) { return plan_.layout.predictors[predictor].first_coefficient + shift; });
  return indices;
}

/// Returns the segment's offset in bytes, if there is one set.
Row Schedule::add_segment(const std::vector<int>& firsts, int length, int stride) {
  segments_.push_back({firsts, length, stride, packed_size_});
  packed_size_ += aligned(std::ssize(firsts) * stride);
  return segments_.back().offset * real_bytes(store_.precision);
}

void Schedule::add(const ForwardStep& step) {
  const auto count = static_cast<int>(step.predictors.size());
  if (count == 0) {
    return;
  }
  const int place = places_[step.predictors.front()];
  const Row intercepts = add_segment(coefficients_at(step.predictors, 0), 1, 1);
  actions_.emplace_back([=](const TileJob& job) {
    write_intercepts(job.tile, place, count, job.coefficients + intercepts * job.tile.sets);
  });
  const std::vector<int>& columns = plan_.layout.blocks[step.block].columns;
  for_each_run(columns, [&](int position, int length) {
    const Row slopes = add_segment(coefficients_at(step.predictors, 1 + position), length, aligned(length));
    actions_.emplace_back([=, slot = columns[position], blas = &store_.context->blas()](const TileJob& job) {
      const Tile& tile = job.tile;
      blas->multiply(tile.precision, tile.rows, length, count * tile.sets, {tile.slot_at(slot), tile.data_stride},
                     {job.coefficients + slopes * tile.sets, aligned(length)}, tile.line_at(place), tile.rows, true);
    });
  });
}

void Schedule::add(const BackwardStep& step) {
  if (step.predictors.empty()) {
    return;
  }
  const int place = places_[step.predictors.front()];
  add_totals(place, coefficients_at(step.predictors, SumIndex::gradient));
  const std::vector<int>& columns = plan_.layout.blocks[step.block].columns;
  for_each_run(columns, [&](int position, int length) {
    add_slopes(columns[position], length, place, coefficients_at(step.predictors, SumIndex::gradient + 1 + position));
  });
}

void Schedule::add(const LookupStep& step) {
  const auto count = static_cast<int>(step.lookups.size());
  std::vector<int> firsts(count);
  std::ranges::transform(step.lookups, firsts.begin(), &Lookup::first_coefficient);
  actions_.emplace_back([this, count, slot = step.level_slot, levels = step.levels, list = add_list(step.lookups),
                         packed = add_segment(firsts, step.levels, step.levels)](const TileJob& job) {
    look_up(job.tile, {slot, levels, on_device<Lookup>(list), count}, job.coefficients + packed * job.tile.sets);
  });
}

void Schedule::add(const LevelStep& step) {
  const auto count = static_cast<int>(step.sums.size());
  const LevelOrder* order = &store_.level_order(step.level_slot);
  level_tails_ = std::max(level_tails_, static_cast<Row>(count) * order->span_of(0).pieces());
  actions_.emplace_back([this, count, order, slot = step.level_slot, levels = step.levels,
                         list = add_list(step.sums)](const TileJob& job) {
    const Tile& tile = job.tile;
    for (Row row = tile.origin + tile.first_row; row < tile.origin + tile.end_row;) {
      const SortedSpan span = order->span_of(row);
      add_by_level(tile, span, {slot, levels, on_device<LevelSum>(list), count}, static_cast<double*>(job.partials),
                   job.sums, plan_.sums.size);
      row = span.origin + span.count;
    }
  });
}

void Schedule::add(const TotalStep& step) { add_totals(step.first_line, progression(step.out, step.count, 1)); }

/// A plan cuts one list of products into steps that fit its scratch. The kernel needs none, and takes them all.
std::size_t Schedule::add_crosses(std::span<const Step> steps) {
  const auto& head = std::get<CrossStep>(steps.front());
  std::vector<ProductStage> products;
  std::size_t taken = 0;
  while (products.size() < head.out_stride) {
    products.append_range(std::get<CrossStep>(steps[taken++]).products);
  }
  const CrossLists lists(products, head.weights);
  const CrossJob sizes{.patch_count = static_cast<int>(lists.patches.size()),
                       .products = head.out_stride,
                       .first_weight = head.first_weight,
                       .weights = head.weights};
  partials_ = std::max(partials_, static_cast<Row>(sizes.products) * sizes.weights);
  actions_.emplace_back([this, sizes, lefts = add_list(lists.lefts), rights = add_list(lists.rights),
                         patches = add_list(lists.patches),
                         targets = add_list(progression(head.out, head.weights, head.out_stride))](const TileJob& job) {
    const Tile& tile = job.tile;
    CrossJob cross = sizes;
    cross.lefts = on_device<CrossLeft>(lefts);
    cross.rights = on_device<int>(rights);
    cross.patches = on_device<CrossPatch>(patches);
    cross.block_rows = cross_rows(tile, cross.patch_count);
    cross.partials = job.partials;
    sum_crosses(tile, cross);
    add_slices(tile,
               {tile.precision, job.partials, divide_up(tile.rows, cross.block_rows), cross.products, cross.weights,
                static_cast<Row>(cross.products) * cross.weights * tile.sets, cross.products},
               on_device<int>(targets), job.sums, plan_.sums.size);
  });
  return taken;
}

/// In double a block takes several slices, as long as that leaves blocks enough to keep the multiprocessors even.
int Schedule::cross_rows(const Tile& tile, int patches) const {
  constexpr Row blocks_for_multiprocessor = 24;
  const Row blocks = tile.rows / store_.slice_rows * patches * tile.sets;
  const Row slices = blocks / (blocks_for_multiprocessor * store_.context->multiprocessors);
  return static_cast<int>(std::clamp<Row>(slices, 1, tile.precision == Precision::float64 ? 16 : 1) *
                          store_.slice_rows);
}

void Schedule::add(const ScatterStep& step) {
  const auto count = static_cast<int>(step.sums.size());
  partials_ = std::max<Row>(partials_, count);
  actions_.emplace_back([this, count, list = add_list(step.sums)](const TileJob& job) {
    add_to_groups(job.tile, static_cast<int>(store_.slice_rows), on_device<GroupSum>(list), count,
                  static_cast<double*>(job.partials));
  });
}

void Schedule::add(const DistributionStep& step) {
  actions_.emplace_back([this, stage = step.stage, list = add_list(step.parts)](const TileJob& job) {
    run_distribution(job.tile, stage, on_device<DistributionPart>(list));
  });
}

void Schedule::add(const FormStep& step) {
  const auto count = static_cast<int>(step.members.size());
  std::vector<int> firsts(count);
  std::ranges::transform(step.members, firsts.begin(), &FormMember::first_constant);
  const int size = step.shape.sums();
  const int stride = aligned(step.shape.constants());
  partials_ = std::max(partials_, step.task == FormStep::Task::sums ? Row{size} * count : 0);
  actions_.emplace_back([=, this, task = step.task, shape = step.shape, out = step.out,
                         means = step.members[0].means >= 0, members = add_list(step.members),
                         targets = add_list(progression(step.out, count, size)),
                         constants = add_segment(firsts, step.shape.constants(), stride)](const TileJob& job) {
    const Tile& tile = job.tile;
    const FormJob forms{shape, on_device<FormMember>(members), count, job.coefficients + constants * tile.sets, stride};
    if (task == FormStep::Task::values) {
      write_forms(tile, forms);
    } else if (task == FormStep::Task::slopes) {
      add_form_slopes(tile, forms, out);
    } else {
      const auto slices = static_cast<int>(tile.rows / store_.slice_rows);
      sum_forms(tile, forms, slices, static_cast<double*>(job.partials));
      add_slices(tile, {Precision::float64, job.partials, slices, size, count, Row{size} * count * tile.sets, size},
                 on_device<int>(targets), job.sums, plan_.sums.size);
      if (means) {
        weigh_means(tile, forms);
      }
    }
  });
}

void Schedule::add_totals(int first_place, const std::vector<int>& targets) {
  const auto lines = static_cast<int>(targets.size());
  partials_ = std::max<Row>(partials_, lines);
  actions_.emplace_back([=, this, list = add_list(targets)](const TileJob& job) {
    const Tile& tile = job.tile;
    const auto slices = static_cast<int>(tile.rows / store_.slice_rows);
    sum_runs(tile.precision, tile.line_at(first_place), static_cast<Row>(lines) * tile.sets * slices, store_.slice_rows,
             static_cast<double*>(job.partials), tile.stream);
    add_slices(tile, {Precision::float64, job.partials, slices, 1, lines, 1, slices}, on_device<int>(list), job.sums,
               plan_.sums.size);
  });
}

/// Adds the sum over rows of slot first_slot + i times line first_right + j to sums[targets[j] + i].
void Schedule::add_slopes(int first_slot, int lefts, int first_right, const std::vector<int>& targets) {
  const auto lines = static_cast<int>(targets.size());
  const Row stride = aligned(lefts);
  partials_ = std::max(partials_, stride * lines);
  actions_.emplace_back([=, this, list = add_list(targets), blas = &store_.context->blas()](const TileJob& job) {
    const Tile& tile = job.tile;
    const auto slices = static_cast<int>(tile.rows / store_.slice_rows);
    const Row rights = static_cast<Row>(lines) * tile.sets;
    const Matrix left{tile.slot_at(first_slot), tile.data_stride};
    blas->cross_slices(tile.precision, slices, store_.slice_rows, lefts, left, rights,
                       {tile.line_at(first_right), tile.rows}, job.partials, stride);
    add_slices(tile, {tile.precision, job.partials, slices, lefts, lines, rights * stride, stride},
               on_device<int>(list), job.sums, plan_.sums.size);
  });
}

}  // namespace cumix::cuda
