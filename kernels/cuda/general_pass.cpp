#include <algorithm>

#include "kernels/cuda/algorithms.hpp"
#include "kernels/cuda/schedule.hpp"

namespace cumix::cuda {
namespace {

/// One thread adds up a tile's slices for each sum, so there should not be too many.
constexpr Row max_tile_slices = 512;
/// Sets are the grid's second dimension, which ends at 65,535.
constexpr Row max_sets = 4096;

class GeneralPass final : public Pass {
 public:
  GeneralPass(const Store& store, PassPlan plan)
      : Pass(std::move(plan)), store_(store), context_(*store.context), schedule_(store, this->plan()) {}

  void sum(Coefficients coefficients, std::span<double> sums) override {
    const Turn turn(context_);
    const Row size = plan().sums.size;
    const Row length = plan().layout.coefficients;
    const Row sets = std::ssize(sums) / size;
    const Row batch = std::clamp<Row>(slices_in_scratch(), 1, max_sets);
    for (Row first = 0; first < sets; first += batch) {
      const Row count = std::min(batch, sets - first);
      const std::span<double> part = sums.subspan(first * size, count * size);
      TileJob job = start({coefficients.values.subspan(first * length, count * length), coefficients.smoothing});
      job.sums = context_.results.reserve<double>(part.size());
      context_.zero(job.sums, part.size_bytes());
      sweep(job, 0, store_.rows, [](const Tile& /*tile*/, int /*skipped*/, int /*rows*/, Row /*done*/) {});
      context_.fetch(job.sums, part);
    }
  }

  void write(Coefficients coefficients, Row first, Row count, std::span<double> values) override {
    const Turn turn(context_);
    sweep(start(coefficients), first, count, [&](const Tile& tile, int skipped, int rows, Row done) {
      auto* exported = context_.results.reserve<double>(tile.rows);
      for (std::size_t j = 0; j < plan().output_lines.size(); ++j) {
        export_line(tile, plan().output_lines[j], skipped, rows, Export::values, exported);
        context_.fetch(exported, values.subspan(j * count + done, rows));
      }
    });
    context_.wait();
  }

  std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) override {
    const Turn turn(context_);
    const TileJob job = start(coefficients);
    context_.wait();
    const Export order = highest ? Export::highest_first : Export::lowest_first;
    return lowest_rows(context_, store_.rows, count, [&](Row first, Row batch, double* keys) {
      sweep(job, first, batch, [&](const Tile& tile, int skipped, int rows, Row done) {
        export_line(tile, plan().output_lines.front(), skipped, rows, order, keys + done);
      });
    });
  }

 private:
  [[nodiscard]] Row slice_bytes(Row lines) const { return lines * store_.slice_rows * real_bytes(store_.precision); }

  /// For one set.
  [[nodiscard]] Row slices_in_scratch() const {
    return context_.scratch_bytes / std::max<Row>(slice_bytes(plan().lines), schedule_.partials() * sizeof(double));
  }

  /// A tile's rows and scratch fill half the cache, unless that would leave multiprocessors without a slice.
  [[nodiscard]] Row tile_slices(Row sets) const {
    const Row cached = context_.cache_bytes / 2 / slice_bytes(store_.slots + plan().lines * sets);
    const Row wanted = std::min(std::max<Row>(cached, context_.multiprocessors), slices_in_scratch() / sets);
    return std::clamp<Row>(wanted, 1, std::min(max_tile_slices, store_.stride / store_.slice_rows));
  }

  /// Uploads the coefficients and reserves scratch. Tile::rows is then the most that a tile may have.
  TileJob start(Coefficients coefficients) {
    const Row sets = std::ssize(coefficients.values) / plan().layout.coefficients;
    const Row slices = tile_slices(sets);
    return {.tile = {.precision = store_.precision,
                     .data_stride = store_.stride,
                     .weight_slot = store_.weighted ? store_.slots - 1 : -1,
                     .rows = static_cast<int>(slices * store_.slice_rows),
                     .sets = static_cast<int>(sets),
                     .work = context_.work.reserve<std::byte>(slices * slice_bytes(plan().lines * sets)),
                     .places = schedule_.places(),
                     .stream = context_.stream()},
            .coefficients = context_.upload_coefficients(schedule_.pack(coefficients.values), store_.precision),
            .smoothing = coefficients.smoothing,
            .partials = context_.partials.reserve<double>(schedule_.partials() * slices * sets)};
  }

  /// Runs the steps on the slices that hold the given rows. After each tile it calls after(tile, skipped, rows, done):
  /// past its first `skipped` rows the tile has `rows` of the given ones, and `done` came in earlier tiles.
  template <class After>
  void sweep(TileJob job, Row first, Row count, After after) const {
    const Row slice = store_.slice_rows;
    const Row tile_rows = job.tile.rows;
    for (Row done = 0; done < count;) {
      const Row skipped = (first + done) % slice;
      const Row origin = first + done - skipped;
      const Row rows = std::min(count - done, tile_rows - skipped);
      job.tile.data = store_.at(0, origin);
      job.tile.rows = static_cast<int>(divide_up(skipped + rows, slice) * slice);
      job.tile.real_rows = static_cast<int>(skipped + rows);
      schedule_.run(job);
      after(job.tile, static_cast<int>(skipped), static_cast<int>(rows), done);
      done += rows;
    }
  }

  const Store& store_;
  Context& context_;
  Schedule schedule_;
};

}  // namespace

std::unique_ptr<Pass> make_general_pass(const Store& store, PassPlan plan) {
  return std::make_unique<GeneralPass>(store, std::move(plan));
}

}  // namespace cumix::cuda
