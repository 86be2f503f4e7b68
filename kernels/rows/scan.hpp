#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/rows/sweeper.hpp"

namespace cumix {

/// Sums over the kept rows, unweighted. Those of two sets of rows can be merged.
struct ColumnSums {
  Row rows = 0;
  std::vector<double> mean;
  std::vector<double> minimum;
  std::vector<double> maximum;
  std::vector<double> deviation;    ///< Root mean square about the mean (divisor n); 0 for a constant column.
  std::vector<double> correlation;  ///< Square and symmetric; 0 in the row and column of a constant. On request.
};

/// Everything that building a design learns from the data. `keep` selects the rows: those where it is not 0.
/// It runs where the source is. Results do not depend on the number of threads.
class Scanner {
 public:
  /// `threads` is at least 1. The source must outlive the scanner.
  Scanner(const RowSource& source, Expression keep, int threads);

  [[nodiscard]] Row count() const;

  /// The values must be finite.
  [[nodiscard]] ColumnSums sums(std::span<const Expression> columns, bool correlations) const;

  /// The first row, in source order, with a value that is NaN or infinite.
  [[nodiscard]] std::optional<Offence> first_non_finite(std::span<const Expression> columns) const;

  /// The first row, in source order, in which `condition` is 0, with that row's `value`.
  [[nodiscard]] std::optional<Offence> first_failing(const Expression& condition, const Expression& value) const;

  /// The distinct values in ascending order. Stops early, with more than `limit` values, if there are more.
  [[nodiscard]] std::vector<double> distinct(const Expression& column, std::size_t limit) const;

  /// The values in up to about `limit` kept rows spread evenly over the source; at least one if any row is kept.
  [[nodiscard]] std::vector<double> spread(const Expression& column, std::size_t limit) const;

  /// The values in some kept rows, which are counted among those and ascend.
  [[nodiscard]] std::vector<double> picked(const Expression& column, std::span<const Row> picks) const;

  /// Entry l * columns.size() + j is the sum of column j over the rows in which `level` is l.
  [[nodiscard]] std::vector<double> level_totals(const Expression& level, Row levels,
                                                 std::span<const Expression> columns) const;

  /// Calls `visit` at least once for each pair of levels that meet in a row. Levels are from 0 to under 2^26.
  void each_level_pair(const Expression& first, const Expression& second,
                       const std::function<void(Row, Row)>& visit) const;

  // These two bring a number for each kept row to the host.

  /// Where each is in the source.
  [[nodiscard]] std::vector<Row> places() const;
  [[nodiscard]] std::vector<double> values(const Expression& column) const;

 private:
  Selection rows_;
  const Sweeper* sweeper_;
};

}  // namespace cumix
