#pragma once

#include "kernels/engine.hpp"
#include "kernels/training/sparse_map.hpp"

namespace cumix::cuda {

/// A pass that can also form its sums without the host, for one set that reads the first variant.
class DevicePass : public Pass {
 public:
  using Pass::Pass;

  /// From the layout's coefficients to the numbers that the kernels read.
  [[nodiscard]] virtual SparseMap packing() const = 0;
  /// From the numbers that the kernels write to the plan's sums. The log-likelihood is first in both.
  [[nodiscard]] virtual SparseMap unpacking() const = 0;

  /// Inside a Turn. `packed` is in the engine's precision, and all are on the device; the key may be null. It only
  /// queues work, once the context's scratch has grown to fit.
  virtual void queue_sums(const void* packed, const RandomKey* key, double* sums) = 0;
};

}  // namespace cumix::cuda
