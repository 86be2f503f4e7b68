#pragma once

#include <span>
#include <vector>

#include "cumix/options.hpp"
#include "kernels/engine.hpp"

namespace cumix {

/// The weight that each of an engine's units has in each fold. The engine must outlive it.
class Folds {
 public:
  /// The units are dealt to the folds in the order given. One that stands for several copies is spread over them.
  Folds(const Engine& engine, std::span<const Row> order, const Options& options);

  /// Leaves the weight that a fold holds out, or else the rest.
  [[nodiscard]] VariantEditor keeping(bool held_out) const;

 private:
  [[nodiscard]] double share_in(int fold, Row rank, double copies) const;

  const Engine& engine_;
  std::vector<Row> ranks_;
  int count_;
  std::uint64_t seed_;
};

}  // namespace cumix
