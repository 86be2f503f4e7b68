#pragma once

#include <memory>
#include <utility>

#include "host/model/watch.hpp"
#include "kernels/training/trainer.hpp"

namespace cumix {

/// Runs a Trainer's epochs in step with other ranks, and takes from a checkpoint those that it has.
class Coach {
 public:
  /// The watch may be null.
  Coach(std::unique_ptr<Trainer> trainer, const Watch* watch);

  [[nodiscard]] const Batches& batches() const { return trainer_->batches(); }

  /// As in a Trainer.
  Standing start(std::span<const double> theta);
  Standing epoch(RandomKey key, double rate);

 private:
  Standing run(const std::function<Standing()>& work);

  std::unique_ptr<Trainer> trainer_;
  const Watch* watch_;
  Checkpoint* checkpoint_;
  std::uint64_t history_ = 0;  ///< A hash of all calls so far.
  std::size_t state_bytes_ = 0;
  // The trainer lags behind recalled epochs. It can catch up from a state, and the epochs after that.
  std::optional<std::string> state_;
  std::vector<std::pair<RandomKey, double>> owed_;
};

}  // namespace cumix
