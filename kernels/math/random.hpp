#pragma once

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
  held_out,
  weights
};

/// Far cheaper than a draw, for where millions are wanted each second. The multipliers are the fractional parts of the
/// golden ratio and of the root of 3.
CUMIX_LANE std::uint32_t quick_hash(std::uint32_t word) {
  word *= 0x9e3779b9U;
  word = (word ^ word >> 15) * 0xbb67ae85U;
  return word ^ word >> 16;
}

/// A stream of draws that can be read at any index, so a row's draw is the same on every thread and device.
struct RandomKey {
  std::uint64_t seed = 0;
  Purpose purpose = Purpose::subsample;
  std::uint32_t stream = 0;

  [[nodiscard]] CUMIX_LANE std::uint64_t bits(std::uint64_t index) const {
    const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
    // Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011), with the seed as its key.
    std::uint32_t words[4] = {low(index), low(index >> 32), stream, static_cast<std::uint32_t>(purpose)};
    CUMIX_ALWAYS_UNROLL
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * words[0];
      const std::uint64_t second = std::uint64_t{0xCD9E8D57} * words[2];
      words[0] = low(second >> 32) ^ words[1] ^ (low(seed) + round * 0x9E3779B9);
      words[1] = low(second);
      words[2] = low(first >> 32) ^ words[3] ^ (low(seed >> 32) + round * 0xBB67AE85);
      words[3] = low(first);
    }
    return static_cast<std::uint64_t>(words[0]) << 32 | words[1];
  }

  /// Uniform on (0, 1).
  [[nodiscard]] CUMIX_LANE double uniform(std::uint64_t index) const {
    return (static_cast<double>(bits(index) >> 12) + 0.5) * 0x1p-52;
  }
};

/// One row's own stream of uniform draws for one response.
class RowDraws {
 public:
  CUMIX_LANE RowDraws(RandomKey key, Row row, int response)
      : key_{key.bits(row), key.purpose, static_cast<std::uint32_t>(response)} {}

  CUMIX_LANE double operator()() { return key_.uniform(next_++); }

 private:
  RandomKey key_;
  std::uint64_t next_ = 0;
};

}  // namespace cumix
