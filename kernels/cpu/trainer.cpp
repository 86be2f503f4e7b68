#include "kernels/training/trainer.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>
#include <utility>

#include <bit>
#include <cmath>
#include <optional>
#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/copying_map.hpp"
#include "kernels/cpu/crew.hpp"
#include "kernels/cpu/step_memory.hpp"
#include "kernels/cpu/store.hpp"
#include "kernels/cpu/weight_state.hpp"
#include "kernels/parallel.hpp"
#include "kernels/unit_count.hpp"

namespace cumix::cpu {
namespace {

/// The rows that one thread shuffles or copies at a time.
constexpr Row stretch_rows = 1 << 18;
/// Rows x sums in an epoch, below which starting threads costs more than it saves.
constexpr double shared_epoch_work = 2e6;

Row row_bytes(const Store& store) { return Row{store.slots} * real_bytes(store.settings.precision); }

/// What one thread needs for a piece of a batch: a small Store to copy it to, and the ordinary pass on that.
struct alignas(64) Workspace {
  Workspace(const Store& all, Row rows, const PassPlan& plan)
      : store(rows, all.slots, all.weighted, {all.settings.precision, 1, all.settings.instruction_set}) {
    store.refilled = true;
    if (!all.group_starts.empty()) {
      store.group_starts = {0, rows};
    }
    // A short piece may end in any tile, and the padding after it must be finite.
    std::memset(store.tile_of(0), 0, store.tile_of(rows - 1) - store.tile_of(0));
    pass = make_pass(store, plan, &weights);
  }

  Store store;
  HeldWeights weights;
  std::unique_ptr<Pass> pass;
};

/// A piece is a tile, which stays in the first-level cache from its copy to its sums. It is longer if it has many sums,
/// or if there would be many pieces to add up. Networks give a row so much work that short pieces pay too, and their
/// number is a balance between that work and adding them up. Threads play no part, so they do not change the result.
int count_pieces(const Store& store, const Batches& batches, const Layout& layout, int least_rows) {
  constexpr Row most = 32;
  constexpr Row least_products = 50'000;
  const Row rows = divide_up(store.rows, batches.count);
  const Row weights = layout.coefficients - layout.first_weight();
  const Row plain = divide_up(store.rows / batches.count, std::max<Row>(store.tile_rows, layout.coefficients / 2));
  const auto neural = static_cast<Row>(std::bit_floor(static_cast<std::uint64_t>(
      std::min({static_cast<Row>(std::sqrt(rows / 8)), rows / least_rows, rows * weights / least_products}))));
  return static_cast<int>(std::min({std::max(plain, neural), batches.least, most}));
}

/// The networks' coefficients are those of a WeightState, and no part of the maps or the sums.
Layout without_weights(Layout layout) {
  layout.coefficients = layout.first_weight();
  return layout;
}

/// Of the parameters before `end`, to the layout's coefficients before its weights.
SparseMap structured_part(const SparseMap& map, const Layout& layout, int end) {
  SparseMap part{end};
  for (int row = 0; row < layout.first_weight(); ++row) {
    part.add_row(map.terms_of(row), map.constants[row]);
  }
  return part;
}

class CpuTrainer final : public Trainer {
 public:
  CpuTrainer(const Store& store, const TrainingRequest& request)
      : Trainer(request, store.rows, unit_count(store.rows, store.group_starts)),
        store_(store),
        functions_(batch_functions(store.settings.instruction_set, store.settings.precision)),
        pieces_(count_pieces(store, batches_, request.layout, functions_.least_rows)),
        neural_(!request.layout.networks.empty()),
        weights_(request.layout, coordinates_, store.settings, pieces_, loss_factor_),
        structured_(structured_part(coordinates_.to_coefficients, request.layout, weights_.first_parameter())),
        to_coefficients_(structured_),
        pull_back_(structured_.transposed()),
        by_row_(divide_up<Row>(row_bytes(store) * store.rows + gather_margin, line_bytes)),
        order_(store.rows + gather_margin),
        groups_(store.group_starts.empty() ? 0 : batches_.units),
        coefficients_(structured_.rows()),
        memory_(coordinates_, blank_arrays(structured_.columns)) {
    const PassPlan plan = plan_sums(without_weights(request.layout), batch_request(request.layout));
    for (const Engine* engine : request.watched) {
      watched_.push_back(engine->prepare(without_gradient(plan_sums(request.layout, {}))));
    }
    sum_count_ = plan.sums.size;
    sums_.resize(pieces_ * sum_stride());
    const Row capacity = most_rows(store.group_starts, divide_up<Row>(batches_.most(), pieces_));
    const bool shared = static_cast<double>(store.rows) * request.layout.coefficients > shared_epoch_work;
    while (std::ssize(workspaces_) < (shared ? std::min(pieces_, store.settings.threads) : 1)) {
      workspaces_.emplace_back(store, capacity, plan);
    }
    store.settings.precision == Precision::float32 ? copy_by_row<float>() : copy_by_row<double>();
  }

 private:
  /// No cache line serves two pieces.
  [[nodiscard]] std::size_t sum_stride() const { return sum_count_ + 8; }
  [[nodiscard]] std::span<double> sums_of(int piece) { return {&sums_[piece * sum_stride()], sum_count_}; }

  /// A row of the Store has a cache line for each slot, which a shuffle could not afford.
  template <class Real>
  void copy_by_row() {
    std::memset(by_row_.data() + row_bytes(store_) * store_.rows, 0, gather_margin);
    in_stretches(store_.rows, [&](Row first, Row count) {
      auto* cell = reinterpret_cast<Real*>(by_row_.data()) + first * store_.slots;
      for (Row row = first; row < first + count; ++row) {
        for (int slot = 0; slot < store_.slots; ++slot) {
          *cell++ = static_cast<Real>(store_.get(slot, row));
        }
      }
    });
  }

  /// Calls action(first, count).
  template <class Action>
  void in_stretches(Row rows, Action action) const {
    for_each_index(divide_up(rows, stretch_rows), stretch_rows, store_.settings.threads, [&](std::size_t stretch) {
      const Row first = static_cast<Row>(stretch) * stretch_rows;
      action(first, std::min(stretch_rows, rows - first));
    });
  }

  [[nodiscard]] double* values() const { return arrays_.at(ledger_.current, Field::value); }

  void reset(std::span<const double> start) override {
    ledger_ = {};
    memory_.reset(start.first(structured_.columns));
    weights_.reset(start);
  }

  void visit_state(const StateVisitor& visit) override {
    visit(std::as_writable_bytes(std::span(&ledger_, 1)));
    visit(memory_.state());
    visit(weights_.state());
  }

  void order_rows(const Shuffle& shuffle) {
    Row* const units = groups_.empty() ? order_.data() : groups_.data();
    in_stretches(batches_.units,
                 [&](Row first, Row count) { functions_.shuffle(shuffle, first, count, units + first); });
    Row row = 0;
    for (Row& entry : groups_) {
      const Row group = std::exchange(entry, row);
      const Row size = store_.group_starts[group + 1] - store_.group_starts[group];
      std::iota(&order_[row], &order_[row + size], store_.group_starts[group]);
      row += size;
    }
  }

  /// Where the unit at a position of the shuffle starts in `order_`.
  [[nodiscard]] Row start_of(Row position) const {
    return groups_.empty() ? position : position < batches_.units ? groups_[position] : store_.rows;
  }

  void sum_piece(const Shuffle& shuffle, Row batch, int piece, Workspace& workspace) {
    const Row origin = batches_.first(batch);
    const Row units = batches_.first(batch + 1) - origin;
    const Row first = origin + units * piece / pieces_;
    const Row end = origin + units * (piece + 1) / pieces_;
    Store& store = workspace.store;
    store.rows = start_of(end) - start_of(first);
    store.group_starts.clear();
    for (Row position = first; !groups_.empty() && position <= end; ++position) {
      store.group_starts.push_back(start_of(position) - start_of(first));
    }
    functions_.gather({by_row_.data(), store.slots, &order_[start_of(first)], store.rows, store.tile_of(0)});
    workspace.weights = weights_.held(ledger_, piece);
    const RandomKey key = shuffle.dropout_key(batch, start_of(first) - start_of(origin));
    workspace.pass->sum({.values = coefficients_, .keys = {&key, 1}}, sums_of(piece));
  }

  void take_step() {
    double* const total = sums_.data();
    for (int piece = 1; piece < pieces_; ++piece) {
      const double* const part = sums_of(piece).data();
#pragma omp simd
      for (std::size_t i = 0; i < sum_count_; ++i) {
        total[i] += part[i];
      }
    }
    pull_back_.apply(total + SumIndex::gradient, arrays_.gradient);
    functions_.step(arrays_, optimiser_, loss_factor_, total[0], weights_.squared_gradient(), ledger_);
  }

  void run_batches(const Shuffle& shuffle, double rate) override {
    order_rows(shuffle);
    ledger_.pace.rate = rate;
    enum Task : std::uint8_t { sum, add, step };
    Row batch = 0;
    const auto work = [&](int task, int piece, int member) {
      if (task == sum) {
        sum_piece(shuffle, batch, piece, workspaces_[member]);
      } else if (task == add) {
        weights_.add_pieces(piece);
      } else {
        weights_.step(piece, optimiser_, ledger_);
      }
    };
    Crew::run(static_cast<int>(workspaces_.size()), pieces_, work, [&](Crew& crew) {
      for (; batch < batches_.count; ++batch) {
        to_coefficients_.apply(values(), coefficients_.data());
        if (!crew.round(sum) || (neural_ && !crew.round(add))) {
          return;
        }
        take_step();
        if (neural_ && ledger_.moves && !crew.round(step)) {
          return;
        }
      }
    });
  }

  Standing read_back() override {
    Standing result{.theta = {values(), values() + structured_.columns}, .undone = ledger_.undone};
    result.theta.resize(coordinates_.size());
    weights_.read(ledger_, result.theta);
    const std::vector<double> coefficients = coordinates_.to_coefficients(result.theta);
    for (const std::unique_ptr<Pass>& pass : watched_) {
      std::vector<double> sums(pass->plan().sums.size);
      pass->sum({coefficients}, sums);
      const int entropy = pass->plan().sums.entropy;
      result.watched.push_back({sums[0], entropy < 0 ? 0 : sums[entropy]});
    }
    return result;
  }

  const Store& store_;
  BatchFunctions functions_;
  int pieces_;  ///< Of a batch.
  bool neural_;
  WeightState weights_;
  SparseMap structured_;
  std::deque<Workspace> workspaces_;  ///< By thread.
  std::vector<std::unique_ptr<Pass>> watched_;
  CopyingMap to_coefficients_;
  CopyingMap pull_back_;
  LineBuffer by_row_;
  std::vector<Row> order_;   ///< The rows, as the epoch takes them.
  std::vector<Row> groups_;  ///< Where each group starts among those, if there are any.
  std::vector<double> coefficients_;
  std::size_t sum_count_ = 0;
  std::vector<double> sums_;  ///< By piece.
  StepMemory memory_;
  const StepArrays& arrays_ = memory_.arrays;
  Ledger ledger_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(const Store& store, const TrainingRequest& request) {
  return std::make_unique<CpuTrainer>(store, request);
}

}  // namespace cumix::cpu
