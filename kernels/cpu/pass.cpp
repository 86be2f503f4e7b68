#include <algorithm>
#include <vector>

#include "kernels/cpu/level_totals.hpp"
#include "kernels/cpu/lowest.hpp"
#include "kernels/cpu/store.hpp"
#include "kernels/parallel.hpp"

namespace cumix::cpu {
namespace {

/// Each block of rows is summed on its own, and the blocks are added in order, so threads do not change the result.
constexpr Row block_rows = 2048;
/// This bounds the table of a block.
constexpr Row block_groups = 512;
/// The most memory for block sums that wait to be added, unless each thread needs more for one.
constexpr std::size_t waiting_bytes = std::size_t{8} << 20;
/// Rows x sums below which starting threads costs more than it saves.
constexpr double parallel_work = 40'000;

/// Rows for one job. In a grouped layout they are whole groups.
struct Block {
  Row first_row = 0;
  Row end_row = 0;
  Row first_group = 0;
  Row end_group = 0;
};

void cut_blocks(const Store& store, bool grouped, std::vector<Block>& blocks) {
  blocks.clear();
  for (Row first = 0; first < store.rows; first = blocks.back().end_row) {
    Block block{first, std::min(first + block_rows, store.rows)};
    if (grouped) {
      const std::vector<Row>& starts = store.group_starts;
      block.first_group = blocks.empty() ? 0 : blocks.back().end_group;
      block.end_group = std::min<Row>(std::ranges::lower_bound(starts, block.end_row) - starts.begin(),
                                      block.first_group + block_groups);
      block.end_row = starts[block.end_group];
    }
    blocks.push_back(block);
  }
}

class CpuPass final : public Pass {
 public:
  CpuPass(const Store& store, PassPlan plan, const HeldWeights* held)
      : Pass(std::move(plan)),
        store_(store),
        held_(held),
        run_tiles_(tile_function(store.settings.instruction_set, store.settings.precision)),
        work_(static_cast<std::size_t>(store.settings.threads) * work_lines()),
        tables_(store.settings.threads),
        runs_(runs_without_levels(this->plan())) {
    cut_blocks(store, this->plan().layout.grouped, blocks_);
    Row most_rows = 0;
    for (const Block& block : blocks_) {
      most_rows = std::max(most_rows, block.end_row - block.first_row);
    }
    for (const Step& step : this->plan().steps) {
      if (const auto* by_level = std::get_if<LevelStep>(&step)) {
        level_totals_.emplace_back(*by_level, most_rows, store.settings.threads);
      }
    }
    records_.resize(store.settings.threads * level_totals_.size());
  }

  void sum(Coefficients coefficients, std::span<double> sums) override {
    if (store_.refilled) {
      cut_blocks(store_, plan().layout.grouped, blocks_);
    }
    sum_blocks(coefficients, blocks_, sums);
  }

  void sum_rows(Coefficients coefficients, Row first, Row end, std::span<double> sums) override {
    std::vector<Block> some(std::ranges::upper_bound(blocks_, first, {}, &Block::end_row),
                            std::ranges::lower_bound(blocks_, end, {}, &Block::first_row));
    const auto group_at = [&](Row row) {
      return std::ranges::lower_bound(store_.group_starts, row) - store_.group_starts.begin();
    };
    some.front().first_row = first;
    some.front().first_group = group_at(first);
    some.back().end_row = end;
    some.back().end_group = group_at(end);
    sum_blocks(coefficients, some, sums);
  }

  void write(Coefficients coefficients, Row first, Row count, std::span<double> values) override {
    std::vector<Target> targets(plan().output_lines.size());
    for (std::size_t j = 0; j < targets.size(); ++j) {
      targets[j].cells = values.data() + j * count;
    }
    write_rows(coefficients, first, count, targets.data(), nullptr);
  }

  void deliver(Coefficients coefficients, const Delivery& delivery) override {
    if (delivery.before_piece) {
      Pass::deliver(coefficients, delivery);
    } else {
      write_rows(coefficients, 0, delivery.rows, delivery.targets.data(),
                 delivery.places.empty() ? nullptr : delivery.places.data());
    }
  }

  std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) override {
    return extremes_of_outputs(*this, coefficients, store_.rows, count, highest);
  }

 private:
  void sum_blocks(Coefficients coefficients, std::span<const Block> chosen, std::span<double> sums) {
    load(coefficients);
    const Row size = plan().sums.size;
    const Row sets = std::ssize(sums) / size;
    const Row blocks = std::ssize(chosen);
    if (sets * blocks == 1 && level_totals_.empty()) {
      sum_job(job_for(chosen.front(), 0, 0), sums.data(), 0, 0);
      return;
    }
    const int threads = threads_for(static_cast<double>(chosen.back().end_row - chosen.front().first_row) *
                                    static_cast<double>(sums.size()));
    const Row wave = reserve_wave(sets, threads);
    for (Row set = 0; set < sets; ++set) {
      for (const SumRun& run : runs_) {
        std::fill_n(sums.data() + set * size + run.first, run.count, 0.0);
      }
    }
    for (Row first = 0; first < sets * blocks; first += wave) {
      const Row count = std::min(wave, sets * blocks - first);
      share_out(count, threads, [&](Row place, int thread) {
        sum_job(job_for(chosen[(first + place) % blocks], (first + place) / blocks, thread),
                &waiting_[place * job_stride()], place, thread);
      });
      for (Row place = 0; place < count; ++place) {
        add_runs(place, sums.data() + (first + place) / blocks * size);
      }
      for (LevelTotals& totals : level_totals_) {
        share_levels(count * totals.job_doubles(), [&](LevelTotals::Share share) {
          for (Row place = 0; place < count; ++place) {
            totals.add(place, (first + place) / blocks, share);
          }
        });
      }
    }
    for (LevelTotals& totals : level_totals_) {
      share_levels(sets * totals.set_doubles(), [&](LevelTotals::Share share) {
        for (Row set = 0; set < sets; ++set) {
          totals.take(set, share, sums.data() + set * size);
        }
      });
    }
  }

  void write_rows(Coefficients coefficients, Row first, Row count, const Target* targets, const Row* places) {
    load(coefficients);
    const auto begin = std::ranges::upper_bound(blocks_, first, {}, &Block::end_row);
    const auto end = std::ranges::lower_bound(blocks_, first + count, {}, &Block::first_row);
    share_out(end - begin, store_.settings.threads, [&](Row index, int thread) {
      TileJob job = job_for(begin[index], 0, thread);
      job.targets = targets;
      job.places = places;
      job.first_output = first;
      job.output_rows = count;
      run_tiles_(job);
    });
  }

  [[nodiscard]] std::size_t work_lines() const { return plan().lines + 1 + plan().table_slots; }

  [[nodiscard]] int threads_for(double work) const { return work < parallel_work ? 1 : store_.settings.threads; }

  /// Calls action(share) on shares that cover the levels, given how many numbers there are to move.
  template <class Action>
  void share_levels(std::size_t numbers, Action action) const {
    const int threads = threads_for(static_cast<double>(numbers));
    share_out(threads, threads, [&](Row index, int /*thread*/) { action({static_cast<int>(index), threads}); });
  }

  /// How many sums a job keeps, without those by level.
  [[nodiscard]] std::size_t job_sums() const { return runs_.back().place + runs_.back().count; }
  /// No cache line serves two jobs.
  [[nodiscard]] std::size_t job_stride() const { return divide_up<std::size_t>(job_sums(), 8) * 8 + 8; }

  /// Makes room for the jobs that run before their sums are added, and returns how many they are. A lone thread adds
  /// each job's while they are in its cache.
  Row reserve_wave(Row sets, int threads) {
    std::size_t doubles = job_stride();
    for (const LevelTotals& totals : level_totals_) {
      doubles += totals.job_doubles();
    }
    const Row each = threads == 1 ? 1 : std::max<Row>(1, waiting_bytes / sizeof(double) / doubles / threads);
    const Row wave = std::min(sets * std::ssize(blocks_), each * threads);
    waiting_.resize(std::max(waiting_.size(), wave * job_stride()));
    for (LevelTotals& totals : level_totals_) {
      totals.reserve(sets, wave);
    }
    return wave;
  }

  /// Leaves the job's sums by level at its place in the wave, and the others in `sums`.
  void sum_job(TileJob job, double* sums, Row place, int thread) {
    job.sums = sums;
    job.runs = runs_.data();
    job.records = records_.data() + thread * level_totals_.size();
    std::fill_n(job.sums, job_sums(), 0.0);
    for (std::size_t step = 0; step < level_totals_.size(); ++step) {
      job.records[step] = level_totals_[step].open(place, thread);
    }
    run_tiles_(job);
    for (std::size_t step = 0; step < level_totals_.size(); ++step) {
      level_totals_[step].close(place, job.records[step]);
    }
  }

  void add_runs(Row place, double* sums) const {
    for (const SumRun run : runs_) {
      const double* part = waiting_.data() + place * job_stride() + run.place;
#pragma omp simd
      for (int i = 0; i < run.count; ++i) {
        sums[run.first + i] += part[i];
      }
    }
  }

  void load(Coefficients coefficients) {
    coefficients_ = coefficients;
    if (store_.settings.precision == Precision::float32) {
      const std::size_t count = coefficients.values.size();
      rounded_.resize(count);
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i) {
        rounded_[i] = static_cast<float>(coefficients.values[i]);
      }
    }
  }

  TileJob job_for(const Block& block, Row set, int thread) {
    const Row at = set * plan().layout.coefficients;
    const bool single = store_.settings.precision == Precision::float32;
    if (plan().table_slots > 0) {
      tables_[thread].assign((block.end_group - block.first_group) * plan().table_slots, 0);
    }
    return {.plan = &plan(),
            .tiles = store_.tile_of(0),
            .stored_slots = store_.stored_slots,
            .weight_slot = store_.weighted ? store_.slots - 1 : -1,
            .variants = store_.variants,
            .variant = coefficients_.variants.empty() ? 0 : coefficients_.variants[set],
            .first_row = block.first_row,
            .end_row = block.end_row,
            .group_starts = store_.group_starts.data(),
            .first_group = block.first_group,
            .end_group = block.end_group,
            .table = tables_[thread].data(),
            .coefficients = single ? static_cast<const void*>(rounded_.data() + at) : coefficients_.values.data() + at,
            .held = held_ != nullptr ? *held_ : HeldWeights(),
            .smoothing = coefficients_.smoothing,
            .key = coefficients_.keys.empty() ? RandomKey() : coefficients_.keys[set],
            .work = work_.data() + thread * work_lines() * line_bytes};
  }

  const Store& store_;
  const HeldWeights* held_;
  TileFunction run_tiles_;
  std::vector<Block> blocks_;
  LineBuffer work_;
  std::vector<std::vector<double>> tables_;  ///< By thread.
  std::vector<SumRun> runs_;
  std::vector<LevelTotals> level_totals_;  ///< By LevelStep.
  std::vector<LevelRecords> records_;      ///< By thread, and then likewise.
  Coefficients coefficients_;
  std::vector<float> rounded_;
  std::vector<double> waiting_;
};

}  // namespace

std::unique_ptr<Pass> make_pass(const Store& store, PassPlan plan, const HeldWeights* held) {
  return std::make_unique<CpuPass>(store, std::move(plan), held);
}

}  // namespace cumix::cpu
