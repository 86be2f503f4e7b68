#pragma once

#include "kernels/cuda/fused.hpp"

namespace cumix::cuda {

/// Training steps that one block takes in one launch, on batches that lie one after another in a store. It is made and
/// used inside a Turn.
class FusedSteps {
 public:
  /// Nothing if the plan is not fused, or if its batches are better spread over the whole device.
  static std::optional<FusedSteps> make(const Context& context, const PassPlan& plan, Precision precision, Row rows);

  /// Between the starts of two batches: whole tiles.
  [[nodiscard]] Row batch_rows() const { return run_.batch_rows; }

  /// The store is weighted, and its padding has weight 0.
  void queue(const Store& store, const StepJob& step, Row batches) const;

 private:
  FusedSteps(Layout layout, FusedModel model, StepRun run);

  Layout layout_;
  FusedModel model_;
  StepRun run_;
};

}  // namespace cumix::cuda
