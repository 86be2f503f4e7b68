#pragma once

#include <memory>
#include <span>
#include <vector>

#include "host/model/likelihood.hpp"

namespace cumix {

/// The rows that a search runs on: all of small data, or a subsample weighted to stand for large data. Equal rows are
/// merged into one with their total weight, so that posterior mass over the stored rows is mass over distinct rows.
/// With groups, whole groups are drawn and nothing is merged.
class Sample {
 public:
  /// About `count` rows. The `certain` ones are all taken and stand for themselves, and the rest are drawn at random.
  Sample(const Likelihood& data, Row count, RandomKey key, std::span<const Row> certain = {});

  [[nodiscard]] Likelihood& objective() const { return *objective_; }
  [[nodiscard]] int rows() const { return rows_; }

  /// Whether it has all of the data.
  [[nodiscard]] bool whole() const { return whole_; }
  [[nodiscard]] std::span<const Row> group_starts() const { return engine_->group_starts(); }

  /// A slot of the stored rows.
  [[nodiscard]] std::span<const double> slot(int index) const {
    return std::span(values_).subspan(static_cast<std::size_t>(index) * rows(), rows());
  }
  [[nodiscard]] double weight(int row) const { return weights_.empty() ? 1 : weights_[row]; }

 private:
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Likelihood> objective_;
  Vector values_;
  int rows_ = 0;
  std::span<const double> weights_;  ///< Among the values, if there are any.
  bool whole_ = false;
};

/// How many rows a search of this problem needs.
Row sample_rows(const Problem& problem, const Engine& engine);

}  // namespace cumix
