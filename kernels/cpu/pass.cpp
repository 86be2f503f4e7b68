#include <omp.h>

#include <algorithm>
#include <vector>

#include "kernels/cpu/lowest.hpp"
#include "kernels/cpu/store.hpp"

namespace cumix::cpu {
namespace {

/// Each block of rows is summed on its own, and the blocks are added in order, so threads do not change the result.
constexpr Row block_rows = 2048;
/// The most memory for block sums that wait to be added, unless each thread needs more for one.
constexpr std::size_t waiting_bytes = std::size_t{8} << 20;
/// Rows x sums below which starting threads costs more than it saves.
constexpr double parallel_work = 40'000;

class CpuPass final : public Pass {
 public:
  CpuPass(const Store& store, PassPlan plan)
      : Pass(std::move(plan)),
        store_(store),
        run_tiles_(tile_function(store.settings.instruction_set, store.settings.precision)),
        work_(static_cast<std::size_t>(store.settings.threads) * work_lines()) {}

  void sum(Coefficients coefficients, std::span<double> sums) override {
    load(coefficients);
    const std::size_t size = plan().sums.size;
    const std::size_t stride = divide_up<std::size_t>(size, 8) * 8 + 8;  // No cache line serves two blocks.
    const Row blocks = divide_up(store_.rows, block_rows);
    const Row jobs = blocks * static_cast<Row>(sums.size() / size);
    const Row wave = std::min(jobs, std::max<Row>(store_.settings.threads, waiting_bytes / sizeof(double) / stride));
    waiting_.resize(std::max(waiting_.size(), wave * stride));
    std::fill(sums.begin(), sums.end(), 0.0);
    const int threads = threads_for(static_cast<double>(store_.rows) * static_cast<double>(sums.size()));
    for (Row first = 0; first < jobs; first += wave) {
      const Row count = std::min(wave, jobs - first);
      in_parallel(count, threads, [&](Row index, int thread) {
        const Row first_row = (first + index) % blocks * block_rows;
        TileJob job =
            job_for(first_row, std::min(block_rows, store_.rows - first_row), (first + index) / blocks, thread);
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
    const Row skipped = first % store_.tile_rows;
    if (skipped == 0) {
      write_from_tile(first, count, values.data());
      return;
    }
    const std::size_t outputs = plan().output_lines.size();
    std::vector<double> whole(outputs * (skipped + count));
    write_from_tile(first - skipped, skipped + count, whole.data());
    for (std::size_t j = 0; j < outputs; ++j) {
      std::copy_n(whole.data() + j * (skipped + count) + skipped, count, values.data() + j * count);
    }
  }

  std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) override {
    load(coefficients);
    LowestRows lowest(count);
    std::vector<double> values(std::min(store_.rows, 128 * block_rows));
    for (Row first = 0; first < store_.rows; first += std::ssize(values)) {
      const Row rows = std::min<Row>(std::ssize(values), store_.rows - first);
      write_from_tile(first, rows, values.data());
      for (Row i = 0; i < rows; ++i) {
        lowest.offer(highest ? -values[i] : values[i], first + i);
      }
    }
    return lowest.sorted();
  }

 private:
  [[nodiscard]] std::size_t work_lines() const { return plan().lines + 1; }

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

  [[nodiscard]] TileJob job_for(Row first_row, Row rows, Row set, int thread) const {
    const Row at = set * plan().layout.coefficients;
    const bool single = store_.settings.precision == Precision::float32;
    return {&plan(),
            store_.tile_of(first_row),
            store_.slots,
            store_.weighted,
            rows,
            single ? static_cast<const void*>(rounded_.data() + at) : coefficients_.values.data() + at,
            coefficients_.smoothing,
            work_.data() + thread * work_lines() * line_bytes};
  }

  /// `first` starts a tile.
  void write_from_tile(Row first, Row count, double* values) const {
    const int threads = threads_for(static_cast<double>(count) * plan().layout.coefficients);
    in_parallel(divide_up(count, block_rows), threads, [&](Row block, int thread) {
      const Row done = block * block_rows;
      TileJob job = job_for(first + done, std::min(block_rows, count - done), 0, thread);
      job.outputs = values + done;
      job.output_stride = count;
      run_tiles_(job);
    });
  }

  const Store& store_;
  TileFunction run_tiles_;
  LineBuffer work_;
  Coefficients coefficients_;
  std::vector<float> rounded_;
  std::vector<double> waiting_;
};

}  // namespace

std::unique_ptr<Pass> make_pass(const Store& store, PassPlan plan) {
  return std::make_unique<CpuPass>(store, std::move(plan));
}

}  // namespace cumix::cpu
