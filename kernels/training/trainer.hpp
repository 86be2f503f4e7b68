#pragma once

#include <span>
#include <vector>

#include <functional>
#include <string>
#include "kernels/training/coordinates.hpp"
#include "kernels/training/shuffle.hpp"
#include "kernels/training/step.hpp"

namespace cumix {

/// Sums over the rows of a watched engine.
struct WatchedSums {
  double log_likelihood = 0;
  double entropy = 0;  ///< As SumIndex::entropy; 0 without that penalty.
};

/// Where training stands between two epochs. No batch has tried the latest step yet, so only the watched sums can tell
/// whether its loss is finite.
struct Standing {
  std::vector<double> theta;
  double penalty = 0;
  std::vector<WatchedSums> watched;
  Row undone = 0;  ///< Batches since the start whose loss or gradient was not finite.
};

/// For watched rows: a plan of sums without the steps that only the gradient needs, whose sums then mean nothing.
PassPlan without_gradient(PassPlan plan);

/// What a step needs of its batch.
SumRequest batch_request(const Layout& layout);

/// Mini-batch training on an engine's rows, with the state in that engine's memory. It must not outlive the engine, and
/// serves one thread at a time. The same calls give the same bits.
///
/// A batch whose loss or gradient is not finite makes no step, and undoes the step before it, if that still stands.
class Trainer {
 public:
  virtual ~Trainer() = default;

  [[nodiscard]] const Batches& batches() const { return batches_; }

  /// Goes to theta, and forgets all earlier steps.
  Standing start(std::span<const double> theta);

  /// Takes a step for each batch of Shuffle(key, units), at a positive learning rate. It follows a start.
  Standing epoch(RandomKey key, double rate);

  /// All that later epochs depend on. It suits a trainer of the same request, on the same kind of device.
  [[nodiscard]] std::string state();
  void restore(std::string_view state);

  /// Whether an epoch waits for the devices of other ranks.
  [[nodiscard]] bool has_summer() const { return summer_ != nullptr; }

 protected:
  using StateVisitor = std::function<void(std::span<std::byte>)>;

  /// Shows each part of the state to a visitor, which may change it.
  virtual void visit_state(const StateVisitor& visit) = 0;

  /// The engine's rows are in so many units.
  Trainer(const TrainingRequest& request, Row rows, Row units);

  /// Sets the values of copy 0, zeroes the other fields and clears the ledger.
  virtual void reset(std::span<const double> values) = 0;
  virtual void run_batches(const Shuffle& shuffle, double rate) = 0;
  /// Without the LossPenalty, and with the coordinates' values in the place of theta.
  virtual Standing read_back() = 0;

  /// With the sizes for the first so many parameters, or for all, and none of the pointers.
  [[nodiscard]] StepArrays blank_arrays(int parameters) const;
  [[nodiscard]] StepArrays blank_arrays() const { return blank_arrays(coordinates_.size()); }

  /// The most rows that so many units can have. `group_starts` is that of the engine.
  [[nodiscard]] static Row most_rows(std::span<const Row> group_starts, Row units);

  const Optimiser optimiser_;
  const Coordinates coordinates_;
  const Batches batches_;
  /// From a batch's log-likelihood to an unbiased estimate of the mean loss. It is the same for every batch, so each
  /// row counts by its weight alone.
  const double loss_factor_;
  const std::shared_ptr<DeviceSummer> summer_;

 private:
  Standing standing();
};

}  // namespace cumix
