#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "kernels/engine.hpp"

namespace cumix::cpu {

/// Keeps the rows with the lowest keys among those offered, in memory that does not grow with their number.
class LowestRows {
 public:
  /// Keys above `bound` are known not to be among them.
  explicit LowestRows(Row count, double bound = std::numeric_limits<double>::infinity())
      : count_(count), bound_(bound) {}

  /// NaN counts as lowest.
  void offer(double key, Row row) {
    if (!(key > bound_)) {
      kept_.emplace_back(std::isnan(key) ? -std::numeric_limits<double>::infinity() : key, row);
      if (kept_.size() > 2 * count_) {
        trim();
      }
    }
  }

  void merge(const LowestRows& other) {
    for (const auto& [key, row] : other.kept_) {
      offer(key, row);
    }
  }

  /// By key, and then by row.
  std::vector<Row> sorted() {
    trim();
    std::sort(kept_.begin(), kept_.end());
    std::vector<Row> rows;
    rows.reserve(kept_.size());
    for (const auto& entry : kept_) {
      rows.push_back(entry.second);
    }
    return rows;
  }

 private:
  void trim() {
    if (kept_.size() > count_) {
      std::nth_element(kept_.begin(), kept_.begin() + count_, kept_.end());
      bound_ = kept_[count_].first;
      kept_.resize(count_);
    }
  }

  Row count_;
  double bound_;
  std::vector<std::pair<double, Row>> kept_;
};

/// Engine::shuffled_rows, among the units from `first` to `end`.
std::vector<Row> lowest_draws(RandomKey key, Row count, Row first, Row end, int threads);

/// Pass::extreme_rows, from what the pass writes for all so many rows.
std::vector<Row> extremes_of_outputs(Pass& pass, Coefficients coefficients, Row rows, Row count, bool highest);

}  // namespace cumix::cpu
