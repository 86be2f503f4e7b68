#pragma once

#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "kernels/math/random.hpp"

namespace cumix {

/// Reads one random stream in order.
class Draws {
 public:
  explicit Draws(RandomKey key) : key_(key) {}

  double uniform() { return key_.uniform(next_++); }
  double between(double low, double high) { return low + (high - low) * uniform(); }
  double log_between(double low, double high) { return low * std::pow(high / low, uniform()); }
  bool chance(double probability) { return uniform() < probability; }
  int below(std::size_t count) { return static_cast<int>(uniform() * static_cast<double>(count)); }

  /// An index, with probability proportional to its weight.
  int by_weight(std::span<const double> weights) {
    double total = 0;
    for (const double weight : weights) {
      total += weight;
    }
    double left = uniform() * total;
    for (int index = 0; index < weights.size(); ++index) {
      left -= weights[index];
      if (left < 0) {
        return index;
      }
    }
    return below(weights.size());
  }

  /// Up to `count` of the entries, in random order.
  std::vector<int> some_of(std::vector<int> entries, std::size_t count) {
    count = std::min(count, entries.size());
    for (std::size_t i = 0; i < count; ++i) {
      std::swap(entries[i], entries[i + below(entries.size() - i)]);
    }
    entries.resize(count);
    return entries;
  }

 private:
  RandomKey key_;
  std::uint64_t next_ = 0;
};

}  // namespace cumix
