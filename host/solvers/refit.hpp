#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/model/units.hpp"
#include "host/solvers/ascent.hpp"

// Fits to many variants of one data set: folds and bootstrap replicates.

namespace cumix {

/// Calls visit(objective, first, count) for each batch of the variants that fits in memory. The objective's variant i
/// is number first + i, as edit(first + i, values) made it; see Engine::vary. It ends early if the caller asks to stop.
void for_each_batch(const Likelihood& data, int first_slot, int variants, const VariantEditor& edit,
                    const std::function<void(Likelihood& batch, int first, int count)>& visit);

/// The slot of the weight in the variants of an engine.
inline int weight_slot(const Engine& engine) { return engine.slots() - (engine.weighted() ? 1 : 0); }

/// Refits each variant from a maximum of the data, all in the same passes.
class Refitter {
 public:
  Refitter(Likelihood& data, const Vector& theta, AscentSettings settings);

  [[nodiscard]] const Health& health() const { return health_; }

  /// One ascent for each of the batch's first `count` variants, ended.
  [[nodiscard]] std::vector<Ascent> run(Likelihood& batch, int count) const;

 private:
  const Vector& theta_;
  AscentSettings settings_;
  Health health_;
  std::shared_ptr<const Information> information_;
};

}  // namespace cumix
