#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/delivery.hpp"
#include "kernels/math/random.hpp"
#include "kernels/plan.hpp"
#include "kernels/rows/program.hpp"
#include "kernels/rows/source.hpp"

// The engine boundary. All work on rows happens behind it, and the host sees sums in double.

namespace cumix {

/// A response as one family sees it.
struct Observation {
  const Family* family = nullptr;
  Expression y;
  Expression trials = constant_expression(1);
};

/// How to fill an engine from a source. A stored row is a list of slots: the columns, then each observation's data,
/// then the weight if there is one.
struct RowRecipe {
  Expression keep = constant_expression(1);
  Row rows = 0;  ///< How many rows `keep` keeps; at least 1. They are stored in order, and indexed from 0.
  std::vector<Expression> columns;
  std::vector<Observation> observations;
  std::optional<Expression> weight;  ///< Positive.

  [[nodiscard]] int first_data(std::size_t observation) const {
    auto slot = static_cast<int>(columns.size());
    for (std::size_t earlier = 0; earlier < observation; ++earlier) {
      slot += observations[earlier].family->traits.data_count;
    }
    return slot;
  }
  /// The columns, each observation's y and trials, and the weight.
  [[nodiscard]] std::vector<Expression> expressions() const {
    std::vector<Expression> all = columns;
    for (const Observation& observation : observations) {
      all.insert(all.end(), {observation.y, observation.trials});
    }
    if (weight) {
      all.push_back(*weight);
    }
    return all;
  }
  [[nodiscard]] int slots() const { return first_data(observations.size()) + (weight ? 1 : 0); }
};

/// Coefficients for a pass: one or more sets of Layout::coefficients numbers, one after the other.
struct Coefficients {
  std::span<const double> values;
  double smoothing = 0;             ///< For kinked families.
  std::span<const int> variants;    ///< For each set, the engine's variant that it reads; if empty, the first.
  std::span<const RandomKey> keys;  ///< For each set, if the plan draws.
};

/// One PassPlan, ready to run on an engine's rows. It must not outlive the engine, and serves one thread at a time.
/// The same call gives the same bits. The other sets in a call change the sums of one by rounding at most.
class Pass {
 public:
  explicit Pass(PassPlan plan) : plan_(std::move(plan)) {}
  virtual ~Pass() = default;

  [[nodiscard]] const PassPlan& plan() const { return plan_; }

  /// For a plan of sums: writes plan().sums.size numbers for each set. Where a set makes a row impossible or a
  /// density overflow, its log-likelihood is not finite and its other sums mean nothing.
  virtual void sum(Coefficients coefficients, std::span<double> sums) = 0;

  /// Likewise for the rows from `first` to `end`, which must be whole groups.
  virtual void sum_rows(Coefficients coefficients, Row first, Row end, std::span<double> sums) = 0;

  /// For a plan of outputs, and one set: writes output j of row first + i to values[j * count + i].
  virtual void write(Coefficients coefficients, Row first, Row count, std::span<double> values) = 0;

  /// Likewise for all rows, into the caller's own arrays. Only a pass on a GPU can reach that GPU's memory.
  virtual void deliver(Coefficients coefficients, const Delivery& delivery);

  /// For a plan with one output, and one set: the `count` rows in which it is lowest, or highest, starting with the
  /// most extreme. Ties go to the earlier row.
  virtual std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) = 0;

 private:
  PassPlan plan_;
};

/// The last slots of an engine, from `first_slot` on and with the weight among them, may be stored in several variants:
/// the weights of folds and bootstrap replicates, or simulated responses. Variant v of such a slot is v * width further
/// on.
struct Variants {
  int count = 1;
  int first_slot = 0;
  int width = 0;

  [[nodiscard]] CUMIX_LANE int slot(int plain, int variant) const {
    return plain < first_slot ? plain : plain + variant * width;
  }
};

/// Changes one variant. `values` holds its slots, one after the other, each with a number for every row. Calls for
/// different variants may run at the same time.
using VariantEditor = std::function<void(int variant, std::span<double> values)>;

class Trainer;
struct TrainingRequest;

/// Stored rows on one device.
class Engine {
 public:
  virtual ~Engine() = default;

  /// "cpu" or "cuda:0".
  [[nodiscard]] virtual std::string device() const = 0;
  [[nodiscard]] virtual Row rows() const = 0;
  /// With one variant.
  [[nodiscard]] virtual int slots() const = 0;
  /// Whether the last slot is a weight.
  [[nodiscard]] virtual bool weighted() const = 0;

  [[nodiscard]] virtual std::unique_ptr<Pass> prepare(PassPlan plan) const = 0;

  /// For mini-batch training on the first variant; see kernels/training/trainer.hpp. Batches are made of whole groups
  /// if the engine has any. Null if it cannot take the steps itself, as when its rows or the watched ones are streamed.
  [[nodiscard]] virtual std::unique_ptr<Trainer> train(const TrainingRequest& request) const = 0;

  /// The first row of each group, and then the number of rows; empty if there are no groups.
  [[nodiscard]] virtual std::span<const Row> group_starts() const = 0;

  /// The first `count` rows, or groups if there are any, in the order of `key.uniform(index)`: the same on every
  /// engine.
  [[nodiscard]] virtual std::vector<Row> shuffled_rows(RandomKey key, Row count) const = 0;

  /// An engine on the same device with copies of the given rows, of the first variant, in the given groups. If
  /// `multipliers` is not empty the copy is weighted, and each row's weight is multiplied by its entry.
  [[nodiscard]] virtual std::unique_ptr<Engine> gather(std::span<const Row> rows, std::span<const double> multipliers,
                                                       std::span<const Row> group_starts) const = 0;

  /// A weighted copy, with the same groups, that has `count` variants of the slots from `first_slot` on. Each starts as
  /// this engine's first, with weights of 1 if it has none. A weight may be changed to 0.
  [[nodiscard]] virtual std::unique_ptr<Engine> vary(int first_slot, int count, const VariantEditor& edit) const = 0;

  /// All values of the first variant, with slot j of row i at j * rows() + i. Meant for subsamples.
  [[nodiscard]] std::vector<double> read() const { return read_from(0); }
  /// Likewise, without the earlier slots.
  [[nodiscard]] virtual std::vector<double> read_from(int first_slot) const = 0;
};

}  // namespace cumix
