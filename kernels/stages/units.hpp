#pragma once

#include "kernels/math/random.hpp"
#include "kernels/math/special.hpp"
#include "kernels/network.hpp"

// What a hidden unit does with its weighted sum.

namespace cumix {

template <class V>
struct Activated {
  V value;
  V slope;
};

/// GELU is in its usual approximate form, x / (1 + e^-u) for u = sqrt(8 / pi) (x + 0.044715 x^3).
template <class V>
CUMIX_LANE Activated<V> activate(Activation activation, V x) {
  if (activation == Activation::relu) {
    return {select(x < V(0), V(0), x), select(x > V(0), V(1), V(0))};
  }
  if (activation == Activation::tanh) {
    const V below_one = exponential(V(-2) * abs(x)).minus_one;
    const V size = -below_one * reciprocal(below_one + V(2));
    return {select(x < V(0), -size, size), V(1) - size * size};
  }
  constexpr double linear = 1.5957691216057308;
  constexpr double cubic = 0.044715 * linear;
  const V u = activation == Activation::gelu ? x * (V(linear) + V(cubic) * x * x) : x;
  const V tail = exp(-abs(u));
  const V larger = reciprocal(V(1) + tail);
  const V logistic = select(u < V(0), tail * larger, larger);
  if (activation == Activation::gelu) {
    return {x * logistic, logistic + tail * larger * larger * x * (V(linear) + V(3 * cubic) * x * x)};
  }
  return {select(x < V(0), V(0), x) + log_near_one(V(1) + tail, tail), logistic};
}

/// Which rows leave out one hidden unit. The others scale it up, so that its mean is the same as without dropout.
///
/// The key's seed stands for the batch, and its stream is added to each row's index. So an engine may cut a batch into
/// pieces, and all engines drop the same units.
class Dropout {
 public:
  /// `unit` tells it apart from all others of the model.
  CUMIX_LANE Dropout(double chance, RandomKey key, int unit)
      : bound_(static_cast<std::uint32_t>(chance * 0x1p31)),
        origin_(quick_hash(quick_hash(static_cast<std::uint32_t>(key.seed) + unit) +
                           static_cast<std::uint32_t>(key.seed >> 32)) +
                key.stream) {}

  [[nodiscard]] CUMIX_LANE bool drops(std::uint32_t row) const {
    return static_cast<std::int32_t>(quick_hash(origin_ + row) >> 1) < static_cast<std::int32_t>(bound_);
  }

 private:
  std::uint32_t bound_;
  std::uint32_t origin_;
};

}  // namespace cumix
