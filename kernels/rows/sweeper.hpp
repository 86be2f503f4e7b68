#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/rows/program.hpp"
#include "kernels/rows/source.hpp"

// The loops over a source, which the host and a GPU each have their own way to run. A Scanner is built from them.

namespace cumix {

/// The rows of a source in which `keep` is not 0.
struct Selection {
  const RowSource* source = nullptr;
  Expression keep;
  int threads = 1;
};

/// A kept row in which an expression is not acceptable.
struct Offence {
  Row row = 0;  ///< In the source.
  std::size_t expression = 0;
  double value = 0;
};

/// The extent of some columns, and a value near the mean of each. Those of two sets of rows can be merged.
struct Extents {
  explicit Extents(std::size_t columns) : centre(columns), minimum(columns, HUGE_VAL), maximum(columns, -HUGE_VAL) {}

  /// Counts more rows, and returns their share of all so far.
  double grow(Row more) {
    rows += more;
    return more == 0 ? 0 : static_cast<double>(more) / static_cast<double>(rows);
  }

  void include(std::size_t column, double share, double mean, double low, double high) {
    centre[column] = centre[column] * (1 - share) + mean * share;
    minimum[column] = low < minimum[column] ? low : minimum[column];
    maximum[column] = high > maximum[column] ? high : maximum[column];
  }

  Row rows = 0;
  std::vector<double> centre;
  std::vector<double> minimum;
  std::vector<double> maximum;
};

/// z = (x / 2 - centre / 2) * factor. Halves, because the difference of two finite numbers can overflow.
struct Shrinking {
  double centre = 0;
  double factor = 1;
};

/// Sums of shrunk columns, of their squares, and on request of their products.
struct PowerSums {
  PowerSums(std::size_t columns, bool crossed)
      : sum(columns), squares(columns), products(crossed ? columns * columns : 0) {}

  std::vector<double> sum;
  std::vector<double> squares;
  std::vector<double> products;  ///< Column by column. Only the lower triangle counts.
};

/// How many of the ascending keys are under one.
CUMIX_LANE Row count_below(const double* keys, Row size, double key) {
  Row low = 0;
  while (size > 0) {
    const Row half = size / 2;
    const bool under = keys[low + half] < key;
    low += under ? half + 1 : 0;
    size = under ? size - half - 1 : half;
  }
  return low;
}

/// Turns a number into a code, and NaN into -1. Each of its two steps may be left out.
struct Translation {
  const double* keys = nullptr;  ///< Ascending. A number becomes its place among them, or else their count.
  Row key_count = 0;
  const int* codes = nullptr;  ///< What each place becomes.
  Row code_count = 0;

  CUMIX_LANE int operator()(double value) const {
    if (std::isnan(value)) {
      return -1;
    }
    Row place = keys == nullptr ? static_cast<Row>(value) : count_below(keys, key_count, value);
    place = keys == nullptr || (place < key_count && keys[place] == value) ? place : key_count;
    return codes == nullptr ? static_cast<int>(place) : codes[place];
  }
};

/// A column for all rows of a source, in the same memory as that.
struct OwnedColumn {
  StridedColumn view;
  std::shared_ptr<const void> owner;
};

class Sweeper {
 public:
  virtual ~Sweeper() = default;

  [[nodiscard]] virtual Row count(const Selection& rows) const = 0;
  [[nodiscard]] virtual Extents extents(const Selection& rows, std::span<const Expression> columns) const = 0;
  [[nodiscard]] virtual PowerSums moments(const Selection& rows, std::span<const Expression> columns,
                                          std::span<const Shrinking> shrinkings, bool crossed) const = 0;

  // The Scanner describes these.
  [[nodiscard]] virtual std::optional<Offence> first_non_finite(const Selection& rows,
                                                                std::span<const Expression> columns) const = 0;
  [[nodiscard]] virtual std::optional<Offence> first_failing(const Selection& rows, const Expression& condition,
                                                             const Expression& value) const = 0;
  [[nodiscard]] virtual std::vector<double> distinct(const Selection& rows, const Expression& column,
                                                     std::size_t limit) const = 0;
  [[nodiscard]] virtual std::vector<Row> places(const Selection& rows) const = 0;
  [[nodiscard]] virtual std::vector<double> values(const Selection& rows, const Expression& column) const = 0;
  [[nodiscard]] virtual std::vector<double> picked(const Selection& rows, const Expression& column,
                                                   std::span<const Row> picks) const = 0;
  [[nodiscard]] virtual std::vector<double> level_totals(const Selection& rows, const Expression& level, Row levels,
                                                         std::span<const Expression> columns) const = 0;
  virtual void each_level_pair(const Selection& rows, const Expression& first, const Expression& second,
                               const std::function<void(Row, Row)>& visit) const = 0;

  /// The codes that a translation makes of one variable. Its tables are on the host.
  [[nodiscard]] virtual OwnedColumn recode(const RowSource& source, std::size_t variable,
                                           Translation translation) const = 0;
  /// Cell i is the value in row `from[i]`.
  [[nodiscard]] virtual OwnedColumn take(const RowSource& source, const Expression& column,
                                         std::span<const Row> from) const = 0;
  /// A column of the host, where this sweeper can read it.
  [[nodiscard]] virtual OwnedColumn adopt(OwnedColumn column, Row rows) const = 0;
};

/// The source's device, or else the host.
const Sweeper& sweeper_of(const RowSource& source);

/// The vector as a column of the host.
template <Cell T>
OwnedColumn owned_column(std::vector<T> cells, bool coded = false) {
  auto owner = std::make_shared<const std::vector<T>>(std::move(cells));
  return {{owner->data(), 1, cell_type_of<T>, coded}, std::move(owner)};
}

}  // namespace cumix
