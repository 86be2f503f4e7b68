#include "kernels/training/trainer.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/store.hpp"
#include "kernels/parallel.hpp"

namespace cumix::cpu {
namespace {

/// The rows that one thread shuffles or copies at a time: whole tiles.
constexpr Row piece_rows = 2048;

Row row_bytes(const Store& store) { return Row{store.slots} * real_bytes(store.settings.precision); }

/// A pass with AVX-512 takes four vectors at a time, so on fewer rows than two of them most of its work is padding.
Settings batch_settings(Settings settings, Row rows) {
  if (settings.instruction_set == InstructionSet::avx512 && rows * real_bytes(settings.precision) <= 128) {
    settings.instruction_set = InstructionSet::avx2;
  }
  return settings;
}

/// A SparseMap for the loop over steps. Most rows of a parameter map only copy, and runs of those move as a whole.
class CopyingMap {
 public:
  explicit CopyingMap(SparseMap map) : map_(std::move(map)) {
    for (int row = 0; row < map_.rows(); ++row) {
      const std::span<const SparseTerm> terms = map_.terms_of(row);
      if (terms.size() != 1 || terms[0].weight != 1 || map_.constants[row] != 0) {
        other_rows_.push_back(row);
      } else if (!runs_.empty() && runs_.back().row + runs_.back().length == row &&
                 runs_.back().column + runs_.back().length == terms[0].column) {
        ++runs_.back().length;
      } else {
        runs_.push_back({row, terms[0].column, 1});
      }
    }
  }

  void apply(const double* x, double* result) const {
    for (const Run& run : runs_) {
      std::copy_n(x + run.column, run.length, result + run.row);
    }
    const SparseView view = map_.view();
    for (const int row : other_rows_) {
      result[row] = view.row(row, x);
    }
  }

 private:
  struct Run {
    int row;
    int column;
    int length;
  };

  SparseMap map_;
  std::vector<Run> runs_;
  std::vector<int> other_rows_;
};

/// Each batch is copied to a small Store, on which the ordinary pass runs.
class CpuTrainer final : public Trainer {
 public:
  CpuTrainer(const Store& store, const TrainingRequest& request)
      : Trainer(request, store.rows, store.group_starts.empty() ? store.rows : std::ssize(store.group_starts) - 1),
        store_(store),
        functions_(batch_functions(store.settings.instruction_set, store.settings.precision)),
        batch_(batch_capacity(store.group_starts), store.slots, store.weighted,
               batch_settings(store.settings, batch_capacity(store.group_starts))),
        to_coefficients_(coordinates_.to_coefficients),
        pull_back_(coordinates_.to_coefficients.transposed()),
        by_row_(divide_up<Row>(row_bytes(store) * store.rows + gather_margin, line_bytes)),
        order_(store.rows + gather_margin),
        units_(store.group_starts.empty() ? 0 : batches_.units),
        coefficients_(request.layout.coefficients),
        numbers_(divide_up<std::size_t>(array_count * sizeof(double) * coordinates_.stride, line_bytes)) {
    const PassPlan plan = plan_sums(request.layout, {});
    sums_.resize(plan.sums.size);
    for (const Engine* engine : request.watched) {
      watched_.push_back(engine->prepare(without_gradient(plan)));
    }
    batch_.refilled = true;
    if (!units_.empty()) {
      batch_.group_starts = {0, batch_.rows};
    }
    // A short batch may end in any tile, and the padding after it must be finite.
    std::memset(batch_.tile_of(0), 0, batch_.tile_of(batch_.rows - 1) - batch_.tile_of(0));
    pass_ = make_pass(batch_, plan);
    store.settings.precision == Precision::float32 ? copy_by_row<float>() : copy_by_row<double>();
    place_arrays();
  }

 private:
  /// The state, the gradient and the penalty.
  static constexpr int array_count = 2 * field_count + 1 + 3;

  /// A row of the Store has a cache line for each slot, which a shuffle could not afford.
  template <class Real>
  void copy_by_row() {
    std::memset(by_row_.data() + row_bytes(store_) * store_.rows, 0, gather_margin);
    in_pieces(store_.rows, [&](Row first, Row count) {
      auto* cell = reinterpret_cast<Real*>(by_row_.data()) + first * store_.slots;
      for (Row row = first; row < first + count; ++row) {
        for (int slot = 0; slot < store_.slots; ++slot) {
          *cell++ = static_cast<Real>(store_.get(slot, row));
        }
      }
    });
  }

  void place_arrays() {
    arrays_.state = reinterpret_cast<double*>(numbers_.data());
    arrays_.gradient = arrays_.at(2, Field::value);
    if (!coordinates_.penalty.empty()) {
      std::ranges::copy(coordinates_.penalty, arrays_.gradient + arrays_.stride);
      arrays_.penalty = arrays_.gradient + arrays_.stride;
    }
    arrays_.group_starts = coordinates_.group_starts.data();
    arrays_.members = coordinates_.members.data();
    arrays_.strengths = coordinates_.strengths.data();
  }

  /// Calls action(first, count).
  template <class Action>
  void in_pieces(Row rows, Action action) const {
    if (rows <= piece_rows) {
      action(0, rows);
      return;
    }
    for_each_index(divide_up(rows, piece_rows), 10.0 * piece_rows, store_.settings.threads, [&](std::size_t piece) {
      const Row first = static_cast<Row>(piece) * piece_rows;
      action(first, std::min(piece_rows, rows - first));
    });
  }

  [[nodiscard]] double* values() const { return arrays_.at(ledger_.current, Field::value); }

  void reset(std::span<const double> start) override {
    ledger_ = {};
    std::fill(arrays_.state, arrays_.gradient + arrays_.stride, 0.0);
    std::ranges::copy(start, values());
  }

  void run_batches(const Shuffle& shuffle, double rate) override {
    Row* const shuffled = units_.empty() ? order_.data() : units_.data();
    in_pieces(batches_.units,
              [&](Row first, Row count) { functions_.shuffle(shuffle, first, count, shuffled + first); });
    Row* next = order_.data();
    for (const Row group : units_) {
      for (Row row = store_.group_starts[group]; row < store_.group_starts[group + 1]; ++row) {
        *next++ = row;
      }
    }
    ledger_.pace.rate = rate;
    const Row* list = order_.data();
    for (Row batch = 0; batch < batches_.count; ++batch, list += batch_.rows) {
      load_batch(batch, list);
      to_coefficients_.apply(values(), coefficients_.data());
      pass_->sum({coefficients_}, sums_);
      pull_back_.apply(sums_.data() + SumIndex::gradient, arrays_.gradient);
      functions_.step(arrays_, optimiser_, loss_factor_, sums_[0], ledger_);
    }
  }

  /// `list` starts with the batch's rows.
  void load_batch(Row batch, const Row* list) {
    const Row first = batches_.first(batch);
    batch_.rows = batches_.first(batch + 1) - first;
    if (!units_.empty()) {
      std::vector<Row>& starts = batch_.group_starts;
      starts.resize(1);
      for (const Row group : std::span(units_).subspan(first, batch_.rows)) {
        starts.push_back(starts.back() + store_.group_starts[group + 1] - store_.group_starts[group]);
      }
      batch_.rows = starts.back();
    }
    in_pieces(batch_.rows, [&](Row row, Row count) {
      functions_.gather({by_row_.data(), store_.slots, list + row, count, batch_.tile_of(row)});
    });
  }

  Standing read_back() override {
    Standing result{.theta = {values(), values() + coordinates_.size()}, .undone = ledger_.undone};
    to_coefficients_.apply(values(), coefficients_.data());
    for (const std::unique_ptr<Pass>& pass : watched_) {
      pass->sum({coefficients_}, sums_);
      const int entropy = pass->plan().sums.entropy;
      result.watched.push_back({sums_[0], entropy < 0 ? 0 : sums_[entropy]});
    }
    return result;
  }

  const Store& store_;
  BatchFunctions functions_;
  Store batch_;
  std::unique_ptr<Pass> pass_;
  std::vector<std::unique_ptr<Pass>> watched_;
  CopyingMap to_coefficients_;
  CopyingMap pull_back_;
  LineBuffer by_row_;
  std::vector<Row> order_;  ///< The rows, as the epoch takes them.
  std::vector<Row> units_;  ///< Likewise the groups, if there are any.
  std::vector<double> coefficients_;
  std::vector<double> sums_;
  LineBuffer numbers_;
  StepArrays arrays_ = blank_arrays();
  Ledger ledger_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(const Store& store, const TrainingRequest& request) {
  return std::make_unique<CpuTrainer>(store, request);
}

}  // namespace cumix::cpu
