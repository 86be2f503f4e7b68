#pragma once

#include <bit>
#include <cstdint>

#include "kernels/math/random.hpp"

// Which rows are in which batch. A unit is a group if there are any, and otherwise a row.

namespace cumix {

/// A keyed permutation of fewer than 2^47 units that can be read at any position, so no engine has to sort.
///
/// A position is split into two digits, and each round adds a hash of one to the other. That can be undone, so it
/// permutes the pairs of digits. The few pairs beyond the last unit are permuted again until they are in range.
class Shuffle {
 public:
  Shuffle() = default;
  Shuffle(RandomKey key, Row units)
      : units_(units),
        low_bits_(low_bits_for(units)),
        high_base_(static_cast<std::uint32_t>(((units - 1) >> low_bits_) + 1)) {
    for (int index = 0; index < rounds; ++index) {
      keys_[index] = static_cast<std::uint32_t>(key.bits(index));
    }
  }

  [[nodiscard]] CUMIX_LANE Row operator[](Row position) const { return settle(permute(position)); }

  /// The two halves of that, for a loop in which the first should run on whole vectors.
  [[nodiscard]] CUMIX_LANE Row permute(Row position) const {
    auto high = static_cast<std::uint32_t>(position >> low_bits_);
    auto low = static_cast<std::uint32_t>(position) & low_mask();
    mix(high, low, 0);
    mix(high, low, 2);
    mix(high, low, 4);
    return static_cast<Row>(high) << low_bits_ | low;
  }

  [[nodiscard]] CUMIX_LANE Row settle(Row permuted) const {
    while (permuted >= units_) {
      permuted = permute(permuted);
    }
    return permuted;
  }

  /// For the Dropout of the rows from `first_row` on of a batch.
  [[nodiscard]] CUMIX_LANE RandomKey dropout_key(Row batch, Row first_row = 0) const {
    return {static_cast<std::uint64_t>(batch) << 32 | keys_[0], Purpose::batches,
            static_cast<std::uint32_t>(first_row)};
  }

 private:
  /// With four, the units at neighbouring positions of a short shuffle are measurably dependent.
  static constexpr int rounds = 6;

  /// About half of them. The high digit has at most 16, so that all products fit in 32.
  static int low_bits_for(Row units) {
    const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(units)));
    return bits <= 32 ? bits / 2 : bits - 16;
  }

  [[nodiscard]] CUMIX_LANE std::uint32_t low_mask() const { return (std::uint32_t{1} << low_bits_) - 1; }

  /// One round and the next.
  CUMIX_LANE void mix(std::uint32_t& high, std::uint32_t& low, int round) const {
    high += (quick_hash(low + keys_[round]) >> 16) * high_base_ >> 16;
    high = high < high_base_ ? high : high - high_base_;
    low = (low + quick_hash(high + keys_[round + 1])) & low_mask();
  }

  Row units_ = 1;
  int low_bits_ = 0;
  std::uint32_t high_base_ = 1;
  std::uint32_t keys_[rounds] = {};
};

/// Cuts the positions of a shuffle into batches that differ by one unit at most, so that no step rests on a few rows
/// that were left over.
struct Batches {
  Batches() = default;
  /// Without groups a batch has at most `batch_rows` rows. With groups that holds on average, if each has one.
  Batches(Row rows, Row units, Row batch_rows)
      : units(units),
        count(divide_up(rows, batch_rows) < units ? divide_up(rows, batch_rows) : units),
        least(units / count) {}

  /// That of the batch after the last is the number of units.
  [[nodiscard]] CUMIX_LANE Row first(Row batch) const {
    const Row larger = units - least * count;
    return batch * least + (batch < larger ? batch : larger);
  }
  [[nodiscard]] CUMIX_LANE Row most() const { return first(1); }

  Row units = 1;
  Row count = 1;
  Row least = 1;
};

}  // namespace cumix
