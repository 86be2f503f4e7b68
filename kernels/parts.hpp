#pragma once

#include <vector>

#include "kernels/engine.hpp"

namespace cumix {

/// For a pass on a part of an engine's rows, which numbers them from 0: each part gets draws of its own.
inline std::vector<RandomKey> keys_of_part(std::span<const RandomKey> keys, Row part) {
  std::vector<RandomKey> own(keys.begin(), keys.end());
  for (RandomKey& key : own) {
    key.seed += static_cast<std::uint64_t>(part) * 0x9E3779B97F4A7C15;
  }
  return own;
}

}  // namespace cumix
