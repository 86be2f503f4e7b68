#pragma once

#include <Random123/philox.h>

#include <cstdint>

#include "kernels/portable.hpp"

namespace cumix {

/// What a random draw is for. Draws for different purposes are independent.
enum class Purpose : std::uint32_t {
  subsample,
  start,
  move,
  labels,
  folds,
  bootstrap,
  simulation,
  residuals,
  batches,
  held_out
};

/// A stream of draws that can be read at any index, so a row's draw is the same on every thread and device.
struct RandomKey {
  std::uint64_t seed = 0;
  Purpose purpose = Purpose::subsample;
  std::uint32_t stream = 0;

  [[nodiscard]] CUMIX_LANE std::uint64_t bits(std::uint64_t index) const {
    const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
    const philox4x32_ctr_t counter = {{low(index), low(index >> 32), stream, static_cast<std::uint32_t>(purpose)}};
    const philox4x32_key_t key = {{low(seed), low(seed >> 32)}};
    const philox4x32_ctr_t words = philox4x32(counter, key);
    return static_cast<std::uint64_t>(words.v[0]) << 32 | words.v[1];
  }

  /// Uniform on (0, 1).
  [[nodiscard]] CUMIX_LANE double uniform(std::uint64_t index) const {
    return (static_cast<double>(bits(index) >> 12) + 0.5) * 0x1p-52;
  }
};

}  // namespace cumix
