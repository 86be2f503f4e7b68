#pragma once

#include <span>
#include <vector>

#include "cumix/options.hpp"
#include "kernels/engine.hpp"

namespace cumix {

/// The weight that each of an engine's units has in each fold. The engine must outlive it.
class Folds {
 public:
  /// What becomes of a unit whose weight stands for several copies.
  enum class Copies : std::uint8_t { spread, together };

  /// The units are dealt to the folds in the order given.
  Folds(const Engine& engine, std::span<const Row> order, const Options& options, Copies copies = Copies::spread);

  /// Leaves the weight that a fold holds out, or else the rest.
  [[nodiscard]] VariantEditor keeping(bool held_out) const;

 private:
  [[nodiscard]] double share_in(int fold, Row rank, double copies) const;

  const Engine& engine_;
  std::vector<Row> ranks_;
  int count_;
  std::uint64_t seed_;
  Copies copies_;
};

}  // namespace cumix
