#include <omp.h>

#include <algorithm>
#include <vector>

#include "kernels/cpu/lowest.hpp"
#include "kernels/cpu/store.hpp"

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

std::vector<Block> cut_blocks(const Store& store, bool grouped) {
  std::vector<Block> blocks;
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
  return blocks;
}

class CpuPass final : public Pass {
 public:
  CpuPass(const Store& store, PassPlan plan)
      : Pass(std::move(plan)),
        store_(store),
        run_tiles_(tile_function(store.settings.instruction_set, store.settings.precision)),
        blocks_(cut_blocks(store, this->plan().layout.grouped)),
        work_(static_cast<std::size_t>(store.settings.threads) * work_lines()),
        tables_(store.settings.threads) {}

  void sum(Coefficients coefficients, std::span<double> sums) override {
    load(coefficients);
    const std::size_t size = plan().sums.size;
    const std::size_t stride = divide_up<std::size_t>(size, 8) * 8 + 8;  // No cache line serves two blocks.
    const Row blocks = std::ssize(blocks_);
    const Row jobs = blocks * static_cast<Row>(sums.size() / size);
    const Row wave = std::min(jobs, std::max<Row>(store_.settings.threads, waiting_bytes / sizeof(double) / stride));
    waiting_.resize(std::max(waiting_.size(), wave * stride));
    std::fill(sums.begin(), sums.end(), 0.0);
    const int threads = threads_for(static_cast<double>(store_.rows) * static_cast<double>(sums.size()));
    for (Row first = 0; first < jobs; first += wave) {
      const Row count = std::min(wave, jobs - first);
      in_parallel(count, threads, [&](Row index, int thread) {
        TileJob job = job_for(blocks_[(first + index) % blocks], (first + index) / blocks, thread);
        job.sums = waiting_.data() + index * stride;
        std::fill_n(job.sums, size, 0.0);
        run_tiles_(job);
      });
      for (Row index = 0; index < count; ++index) {
        double* total = sums.data() + (first + index) / blocks * size;
        const double* part = waiting_.data() + index * stride;
#pragma omp simd
        for (std::size_t i = 0; i < size; ++i) {
          total[i] += part[i];
        }
      }
    }
  }

  void write(Coefficients coefficients, Row first, Row count, std::span<double> values) override {
    load(coefficients);
    const auto begin = std::ranges::upper_bound(blocks_, first, {}, &Block::end_row);
    const auto end = std::ranges::lower_bound(blocks_, first + count, {}, &Block::first_row);
    in_parallel(end - begin, store_.settings.threads, [&](Row index, int thread) {
      TileJob job = job_for(begin[index], 0, thread);
      job.outputs = values.data();
      job.first_output = first;
      job.output_rows = count;
      run_tiles_(job);
    });
  }

  std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) override {
    LowestRows lowest(count);
    std::vector<double> values(std::min(store_.rows, 128 * block_rows));
    for (Row first = 0; first < store_.rows; first += std::ssize(values)) {
      const Row rows = std::min<Row>(std::ssize(values), store_.rows - first);
      write(coefficients, first, rows, values);
      for (Row i = 0; i < rows; ++i) {
        lowest.offer(highest ? -values[i] : values[i], first + i);
      }
    }
    return lowest.sorted();
  }

 private:
  [[nodiscard]] std::size_t work_lines() const { return plan().lines + 1 + plan().table_slots; }

  [[nodiscard]] int threads_for(double work) const { return work < parallel_work ? 1 : store_.settings.threads; }

  /// Calls action(index, thread).
  template <class Action>
  static void in_parallel(Row count, int threads, Action action) {
    if (threads == 1 || count == 1) {
      for (Row index = 0; index < count; ++index) {
        action(index, 0);
      }
      return;
    }
#pragma omp parallel for schedule(guided) num_threads(threads)
    for (Row index = 0; index < count; ++index) {
      action(index, omp_get_thread_num());
    }
  }

  void load(Coefficients coefficients) {
    coefficients_ = coefficients;
    if (store_.settings.precision == Precision::float32) {
      rounded_.assign(coefficients.values.begin(), coefficients.values.end());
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
            .smoothing = coefficients_.smoothing,
            .key = coefficients_.keys.empty() ? RandomKey() : coefficients_.keys[set],
            .work = work_.data() + thread * work_lines() * line_bytes};
  }

  const Store& store_;
  TileFunction run_tiles_;
  std::vector<Block> blocks_;
  LineBuffer work_;
  std::vector<std::vector<double>> tables_;  ///< By thread.
  Coefficients coefficients_;
  std::vector<float> rounded_;
  std::vector<double> waiting_;
};

}  // namespace

std::unique_ptr<Pass> make_pass(const Store& store, PassPlan plan) {
  return std::make_unique<CpuPass>(store, std::move(plan));
}

}  // namespace cumix::cpu
