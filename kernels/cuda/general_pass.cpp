#include <algorithm>
#include <numeric>

#include "kernels/cuda/algorithms.hpp"
#include "kernels/cuda/schedule.hpp"

namespace cumix::cuda {
namespace {

/// For each multiprocessor. Tiles that fit the cache leave the device too little work in each launch.
constexpr Row max_tile_slices = 16;
/// Sets are the grid's second dimension, which ends at 65,535.
constexpr Row max_sets = 4096;

void ignore(const Tile& /*tile*/) {}

class GeneralPass final : public DevicePass {
 public:
  GeneralPass(const Store& store, PassPlan plan)
      : DevicePass(std::move(plan)), store_(store), context_(*store.context), schedule_(store, this->plan()) {}

  void sum(Coefficients coefficients, std::span<double> sums) override { sum_rows(coefficients, 0, store_.rows, sums); }

  void sum_rows(Coefficients coefficients, Row first_row, Row end_row, std::span<double> sums) override {
    const Turn turn(context_);
    const Row size = plan().sums.size;
    const Row sets = std::ssize(sums) / size;
    const Row fitting = context_.scratch_bytes / sizeof(double) / size;
    const Row batch = std::clamp<Row>(std::min(fitting, slices_in_scratch() / schedule_.wanted_slices()), 1, max_sets);
    for (Row first = 0; first < sets; first += batch) {
      const Row count = std::min(batch, sets - first);
      const std::span<double> part = sums.subspan(first * size, count * size);
      TileJob job = start(some_sets(coefficients, plan().layout, first, count));
      job.sums = context_.results.reserve<double>(part.size());
      queue_rows(job, first_row, end_row);
      context_.fetch(job.sums, part);
    }
  }

  /// Packing only copies, so it shows where each coefficient goes if they are numbered from 1.
  [[nodiscard]] SparseMap packing() const override {
    std::vector<double> numbers(plan().layout.coefficients);
    std::iota(numbers.begin(), numbers.end(), 1);
    SparseMap map{plan().layout.coefficients};
    for (const double number : schedule_.pack(numbers)) {
      const SparseTerm term{static_cast<int>(number) - 1, 1};
      map.add_row({&term, number > 0 ? 1U : 0U});
    }
    return map;
  }

  [[nodiscard]] SparseMap unpacking() const override {
    std::vector<int> all(plan().sums.size);
    std::iota(all.begin(), all.end(), 0);
    return selection(plan().sums.size, all);
  }

  void queue_sums(const void* packed, const RandomKey* key, double* sums) override {
    TileJob job = reserve(1);
    job.tile.keys = key;
    job.coefficients = static_cast<const std::byte*>(packed);
    job.sums = sums;
    queue_rows(job, 0, store_.rows);
  }

  void write(Coefficients coefficients, Row first, Row count, std::span<double> values) override {
    const Turn turn(context_);
    run(start(coefficients), first, first + count, [&](const Tile& tile) {
      auto* exported = context_.results.reserve<double>(tile.rows);
      for (std::size_t j = 0; j < plan().output_lines.size(); ++j) {
        export_line(tile, plan().output_lines[j], Export::values, exported);
        context_.fetch(exported,
                       values.subspan(j * count + tile.origin + tile.first_row - first, tile.end_row - tile.first_row));
      }
    });
    context_.wait();
  }

  void deliver(Coefficients coefficients, const Delivery& delivery) override {
    if (!delivery.on_device) {
      Pass::deliver(coefficients, delivery);
      return;
    }
    const Turn turn(context_);
    Buffer buffers[3];
    const int* lines = context_.upload<int>(plan().output_lines, buffers[0]);
    const Target* targets = context_.upload<Target>(delivery.targets, buffers[1]);
    const Row* places = context_.upload(delivery.places, buffers[2]);
    run(start(coefficients), 0, store_.rows, [&](const Tile& tile) {
      deliver_lines(tile, lines, targets, static_cast<int>(delivery.targets.size()), places);
    });
    context_.wait();
  }

  std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) override {
    const Turn turn(context_);
    const TileJob job = start(coefficients);
    context_.wait();
    const Export order = highest ? Export::highest_first : Export::lowest_first;
    return lowest_rows(context_, store_.rows, count, [&](Row first, Row batch, double* keys) {
      run(job, first, first + batch, [&](const Tile& tile) {
        export_line(tile, plan().output_lines.front(), order, keys + (tile.origin + tile.first_row - first));
      });
    });
  }

 private:
  [[nodiscard]] Row slice_bytes(Row lines) const { return lines * store_.slice_rows * real_bytes(store_.precision); }

  /// For one set.
  [[nodiscard]] Row slices_in_scratch() const {
    const Row doubles = std::max(schedule_.partials(1), plan().table_slots * store_.slice_rows);
    return context_.scratch_bytes / std::max<Row>(slice_bytes(plan().lines), doubles * sizeof(double));
  }

  /// Groups whose bounds the host does not know cannot be cut into tiles.
  [[nodiscard]] Row tile_slices(Row sets) const {
    if (store_.refilled && plan().layout.grouped) {
      return store_.stride / store_.slice_rows;
    }
    const Row most = std::min(max_tile_slices * context_.multiprocessors, store_.stride / store_.slice_rows);
    return std::clamp<Row>(slices_in_scratch() / sets, 1, most);
  }

  /// Reserves scratch. Tile::rows is then the most rows that a tile may have, and the most groups that the table may.
  TileJob reserve(Row sets) {
    const Row slices = tile_slices(sets);
    const Row table_cells = plan().table_slots * slices * store_.slice_rows;
    context_.table_rows.reserve<std::byte>(plan().table_steps.empty() ? 0 : table_cells * real_bytes(store_.precision));
    return {.tile = {.precision = store_.precision,
                     .data_stride = store_.stride,
                     .weight_slot = store_.weighted ? store_.slots - 1 : -1,
                     .variants = store_.variants,
                     .rows = static_cast<int>(slices * store_.slice_rows),
                     .groups = {.starts = plan().layout.grouped ? store_.group_starts_on_device() : nullptr,
                                .table = context_.table.reserve<double>(table_cells * sets),
                                .table_slots = plan().table_slots},
                     .sets = static_cast<int>(sets),
                     .work = context_.work.reserve<std::byte>(slices * slice_bytes(plan().lines * sets)),
                     .places = schedule_.places(),
                     .stream = context_.stream()},
            .partials = context_.partials.reserve<double>(schedule_.partials(slices) * sets)};
  }

  /// Also uploads the coefficients.
  TileJob start(Coefficients coefficients) {
    TileJob job = reserve(std::ssize(coefficients.values) / plan().layout.coefficients);
    job.tile.set_variants = context_.upload(coefficients.variants, context_.variants);
    job.tile.keys = context_.upload(coefficients.keys, context_.keys);
    job.coefficients = context_.upload_coefficients(schedule_.pack(coefficients.values), store_.precision);
    job.smoothing = coefficients.smoothing;
    return job;
  }

  void queue_rows(const TileJob& job, Row first, Row end) const {
    context_.zero(job.sums, sizeof(double) * job.tile.sets * plan().sums.size);
    run(job, first, end, ignore);
  }

  [[nodiscard]] Row whole_slices(Row rows) const { return divide_up(rows, store_.slice_rows) * store_.slice_rows; }

  /// Runs the plan for the rows from `first` to `end`, and calls after(tile) as each tile is queued.
  template <class After>
  void run(TileJob job, Row first, Row end, After after) const {
    if (plan().table_slots == 0) {
      sweep(Sweep::main, job, first, end, after);
      return;
    }
    const std::span<const Row> starts = store_.group_starts();
    TileGroups& groups = job.tile.groups;
    while (first < end) {
      groups.table_first = store_.group_of(first);
      const Row end_group = end_of_range(groups.table_first, end, job.tile.rows);
      groups.table_stride = whole_slices(end_group - groups.table_first);
      context_.zero(groups.table, groups.table_stride * groups.table_slots * job.tile.sets * sizeof(double));
      sweep(Sweep::first, job, starts[groups.table_first], starts[end_group], ignore);
      sweep(Sweep::main, job, first, std::min(end, starts[end_group]), after);
      sweep_table(job, end_group - groups.table_first);
      first = starts[end_group];
    }
  }

  /// How far one table reaches. If only rows read it, it ends with the tile, so that both sweeps are whole
  /// tiles. Steps on the table are many small launches, so for those it is filled.
  [[nodiscard]] Row end_of_range(Row first_group, Row end_row, Row tile_rows) const {
    const Row most = std::min(first_group + tile_rows, store_.group_of(end_row - 1) + 1);
    const Row tile_end = store_.group_starts()[first_group] / store_.slice_rows * store_.slice_rows + tile_rows;
    return plan().table_steps.empty() ? std::clamp(store_.group_of(tile_end), first_group + 1, most) : most;
  }

  /// Runs one list of steps on the slices that hold the given rows.
  template <class After>
  void sweep(Sweep steps, TileJob job, Row first, Row end, After after) const {
    Tile& tile = job.tile;
    for (const Row most_rows = tile.rows; first < end; first = tile.origin + tile.end_row) {
      tile.origin = first / store_.slice_rows * store_.slice_rows;
      tile.data = store_.at(0, tile.origin);
      tile.first_row = static_cast<int>(first - tile.origin);
      tile.end_row = static_cast<int>(std::min(end - tile.origin, most_rows));
      tile.rows = static_cast<int>(whole_slices(tile.end_row));
      tile.groups.first = store_.group_of(first);
      tile.groups.end = store_.group_of(tile.origin + tile.end_row - 1) + 1;
      schedule_.run(steps, job);
      after(tile);
    }
  }

  /// One set at a time, because unlike stored columns the table's slots differ between sets.
  void sweep_table(const TileJob& job, Row groups) const {
    const Tile& rows = job.tile;
    for (int set = 0; set < rows.sets && !plan().table_steps.empty(); ++set) {
      table_as_rows(rows, set, context_.table_rows.data<std::byte>());
      const Tile table{.precision = rows.precision,
                       .data = context_.table_rows.data<std::byte>(),
                       .data_stride = rows.groups.table_stride,
                       .weight_slot = plan().table_weight,
                       .rows = static_cast<int>(rows.groups.table_stride),
                       .end_row = static_cast<int>(groups),
                       .sets = 1,
                       .work = rows.work,
                       .places = rows.places,
                       .stream = rows.stream};
      schedule_.run(
          Sweep::table,
          {.tile = table, .partials = job.partials, .sums = job.sums + static_cast<Row>(set) * plan().sums.size});
    }
  }

  const Store& store_;
  Context& context_;
  Schedule schedule_;
};

}  // namespace

std::unique_ptr<DevicePass> make_general_pass(const Store& store, PassPlan plan) {
  return std::make_unique<GeneralPass>(store, std::move(plan));
}

}  // namespace cumix::cuda
