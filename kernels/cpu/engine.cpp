#include "kernels/cpu/engine.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/lowest.hpp"
#include "kernels/cpu/store.hpp"
#include "kernels/parallel.hpp"
#include "kernels/rows/interpreter.hpp"
#include "kernels/training/trainer.hpp"
#include "kernels/unit_count.hpp"

namespace cumix::cpu {
namespace {

/// Below this many rows, starting threads costs more than it saves.
constexpr Row parallel_rows = 20'000;

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(Store store) : store_(std::move(store)) {}

  [[nodiscard]] std::string device() const override { return "cpu"; }
  [[nodiscard]] Row rows() const override { return store_.rows; }
  [[nodiscard]] int slots() const override { return store_.slots; }
  [[nodiscard]] bool weighted() const override { return store_.weighted; }

  [[nodiscard]] std::span<const Row> group_starts() const override { return store_.group_starts; }

  [[nodiscard]] std::unique_ptr<Pass> prepare(PassPlan plan) const override {
    return make_pass(store_, std::move(plan));
  }

  [[nodiscard]] std::unique_ptr<Trainer> train(const TrainingRequest& request) const override {
    return make_trainer(store_, request);
  }

  [[nodiscard]] std::vector<Row> shuffled_rows(RandomKey key, Row count) const override {
    return lowest_draws(key, count, 0, unit_count(*this), store_.settings.threads);
  }

  [[nodiscard]] std::unique_ptr<Engine> gather(std::span<const Row> rows, std::span<const double> multipliers,
                                               std::span<const Row> group_starts) const override {
    const bool adds_weight = !multipliers.empty() && !weighted();
    Store copy(static_cast<Row>(rows.size()), slots() + (adds_weight ? 1 : 0), weighted() || adds_weight,
               store_.settings);
    copy.group_starts.assign(group_starts.begin(), group_starts.end());
    constexpr Row piece_rows = 1024;
    for_each_index(divide_up(copy.rows, piece_rows), 4.0 * piece_rows * copy.slots, store_.settings.threads,
                   [&](std::size_t piece) {
                     const Row first = static_cast<Row>(piece) * piece_rows;
                     std::vector<double> values(std::min(piece_rows, copy.rows - first));
                     for (int slot = 0; slot < copy.slots; ++slot) {
                       const bool multiplied = !multipliers.empty() && slot == copy.slots - 1;
                       for (Row i = 0; i < std::ssize(values); ++i) {
                         values[i] = (slot < slots() ? store_.get(slot, rows[first + i]) : 1) *
                                     (multiplied ? multipliers[first + i] : 1);
                       }
                       copy.put(slot, first, values);
                     }
                   });
    return std::make_unique<CpuEngine>(std::move(copy));
  }

  [[nodiscard]] std::unique_ptr<Engine> vary(int first_slot, int count, const VariantEditor& edit) const override {
    const int weighted_slots = slots() + (weighted() ? 0 : 1);
    Store copy(rows(), weighted_slots, true, store_.settings, {count, first_slot, weighted_slots - first_slot});
    copy.group_starts = store_.group_starts;
    for (int slot = 0; slot < first_slot; ++slot) {
      copy.put(slot, 0, read_slots(slot, slot + 1));
    }
    std::vector<double> plain = read_slots(first_slot, slots());
    plain.resize(copy.variants.width * rows(), 1);
    for_each_index(count, 20.0 * static_cast<double>(plain.size()), store_.settings.threads, [&](std::size_t variant) {
      std::vector<double> values = plain;
      edit(static_cast<int>(variant), values);
      for (int j = 0; j < copy.variants.width; ++j) {
        copy.put(copy.variants.slot(first_slot + j, static_cast<int>(variant)), 0,
                 std::span(values).subspan(j * rows(), rows()));
      }
    });
    return std::make_unique<CpuEngine>(std::move(copy));
  }

  [[nodiscard]] std::vector<double> read_from(int first_slot) const override { return read_slots(first_slot, slots()); }

  [[nodiscard]] const Store& store() const { return store_; }

 private:
  [[nodiscard]] std::vector<double> read_slots(int first, int end) const {
    std::vector<double> values;
    values.reserve(rows() * (end - first));
    for (int slot = first; slot < end; ++slot) {
      for (Row row = 0; row < rows(); ++row) {
        values.push_back(store_.get(slot, row));
      }
    }
    return values;
  }

  Store store_;
};

/// Runs the recipe on the interpreter's kept rows, and stores them from `first` on.
void fill_strip(const RowRecipe& recipe, Interpreter& interpreter, Store& store, Row first) {
  int slot = 0;
  for (const Expression& column : recipe.columns) {
    store.put(slot++, first, interpreter.evaluate(column));
  }
  double y[Interpreter::strip_rows];
  double data[max_family_data][Interpreter::strip_rows];
  for (const Observation& observation : recipe.observations) {
    if (observation.family->traits.location_scale) {  // It stores y as it is.
      store.put(slot++, first, interpreter.evaluate(observation.y));
      continue;
    }
    std::ranges::copy(interpreter.evaluate(observation.y), y);
    const std::span<const double> trials = interpreter.evaluate(observation.trials);
    const int data_count = observation.family->traits.data_count;
    for (std::size_t row = 0; row < trials.size(); ++row) {
      double observed[max_family_data];
      observation.family->observe(y[row], trials[row], observed);
      for (int j = 0; j < data_count; ++j) {
        data[j][row] = observed[j];
      }
    }
    for (int j = 0; j < data_count; ++j) {
      store.put(slot++, first, {data[j], trials.size()});
    }
  }
  if (recipe.weight) {
    store.put(slot, first, interpreter.evaluate(*recipe.weight));
  }
}

/// Consecutive rows of a chunk, which one thread turns into stored rows from `first_kept` on.
struct Piece {
  std::size_t chunk = 0;
  Row first = 0;
  Row rows = 0;
  Row first_kept = 0;
};

std::vector<Piece> cut_pieces(const RowSource& source) {
  constexpr Row piece_rows = 32 * Interpreter::strip_rows;
  std::vector<Piece> pieces;
  for (std::size_t index = 0; index < source.chunk_count(); ++index) {
    const Chunk chunk = source.chunk(index);
    for (Row first = 0; first < chunk.rows; first += piece_rows) {
      pieces.push_back({index, first, std::min(piece_rows, chunk.rows - first), chunk.first_row + first});
    }
  }
  return pieces;
}

/// Calls visit(interpreter, next) on each strip, where `next` counts the kept rows up from the piece's first_kept.
/// Returns how many rows each piece keeps.
template <class Visit>
std::vector<Row> visit_strips(const RowSource& source, const RowRecipe& recipe, std::span<const Piece> pieces,
                              int threads, Visit visit) {
  std::vector<Row> counts(pieces.size());
  std::vector<std::optional<Interpreter>> interpreters(recipe.rows > parallel_rows ? threads : 1);
  share_out(std::ssize(pieces), static_cast<int>(interpreters.size()), [&](Row index, int member) {
    Interpreter& interpreter = interpreters[member] ? *interpreters[member] : interpreters[member].emplace();
    const Piece& piece = pieces[index];
    const Chunk chunk = source.chunk(piece.chunk);
    Row count = 0;
    for (Row done = 0; done < piece.rows; done += Interpreter::strip_rows) {
      const int kept = interpreter.select(chunk, piece.first + done, recipe.keep);
      visit(interpreter, piece.first_kept + count);
      count += kept;
    }
    counts[index] = count;
  });
  return counts;
}

}  // namespace

const Store& store_of(const Engine& engine) { return dynamic_cast<const CpuEngine&>(engine).store(); }

std::unique_ptr<Engine> make_engine(const RowSource& source, const RowRecipe& recipe, const Settings& settings) {
  std::vector<Piece> pieces = cut_pieces(source);
  if (pieces.back().first_kept + pieces.back().rows != recipe.rows) {
    std::vector<Row> places = visit_strips(source, recipe, pieces, settings.threads, [](Interpreter&, Row) {});
    std::exclusive_scan(places.begin(), places.end(), places.begin(), Row{0});
    for (std::size_t index = 0; index < pieces.size(); ++index) {
      pieces[index].first_kept = places[index];
    }
  }
  Store store(recipe.rows, recipe.slots(), recipe.weight.has_value(), settings);
  visit_strips(source, recipe, pieces, settings.threads,
               [&](Interpreter& interpreter, Row first) { fill_strip(recipe, interpreter, store, first); });
  return std::make_unique<CpuEngine>(std::move(store));
}

}  // namespace cumix::cpu
