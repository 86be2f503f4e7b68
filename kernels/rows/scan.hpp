#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/rows/program.hpp"
#include "kernels/rows/source.hpp"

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

/// A kept row in which an expression is not acceptable.
struct Offence {
  Row row = 0;  ///< In the source.
  std::size_t expression = 0;
  double value = 0;
};

/// Everything that building a design learns from the data. `keep` selects the rows: those where it is not 0.
/// Results do not depend on the number of threads.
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

  /// Calls `visit` with the columns' values in each kept row, in order and one row at a time.
  void each_row(std::span<const Expression> columns, const std::function<void(std::span<const double>)>& visit) const;

 private:
  const RowSource* source_;
  Expression keep_;
  int threads_;
};

}  // namespace cumix
