#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/rows/scan.hpp"
#include "kernels/rows/strips.hpp"

// Two passes. The first finds each column's range and a centre. The second sums z = (x - centre) / range and its
// products, which can neither overflow nor cancel, and the sum of z corrects what the centre missed.

namespace cumix {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;
using strips::Cursor;

/// Each thread holds a square of products; together they stay under this many numbers where they can.
constexpr Row product_budget = Row{1} << 22;

/// Calls `visit(strip, kept)` for each strip of a block, with the kept rows' values in the top rows of `strip`.
template <class Visit>
void each_strip(Cursor& cursor, Row first, Row end, std::span<const Expression> columns, Visit visit) {
  MatrixXd strip(strips::strip_rows, columns.size());
  for (; first < end; first += strips::strip_rows) {
    int filled = 0;
    cursor.each_run(first, std::min(end, first + strips::strip_rows), [&](cpu::Interpreter& rows, int kept) {
      for (Eigen::Index column = 0; column < strip.cols(); ++column) {
        std::ranges::copy(rows.evaluate(columns[column]), &strip(filled, column));
      }
      filled += kept;
    });
    if (filled > 0) {
      visit(strip, filled);
    }
  }
}

struct Ranges {
  explicit Ranges(Eigen::Index columns)
      : centre(ArrayXd::Zero(columns)),
        minimum(ArrayXd::Constant(columns, std::numeric_limits<double>::infinity())),
        maximum(-minimum) {}

  /// Counts more rows, and returns their share of all so far.
  double grow(Row more) {
    rows += more;
    return more == 0 ? 0 : static_cast<double>(more) / rows;
  }

  void include(Eigen::Index column, double share, double mean, double low, double high) {
    centre[column] = centre[column] * (1 - share) + mean * share;
    minimum[column] = std::min(minimum[column], low);
    maximum[column] = std::max(maximum[column], high);
  }

  Row rows = 0;
  ArrayXd centre;
  ArrayXd minimum;
  ArrayXd maximum;
};

Ranges find_ranges(const RowSource& source, const Expression& keep, int threads, std::span<const Expression> columns) {
  const Eigen::Index width = std::ssize(columns);
  const auto measure = [&](Cursor& cursor, Row first, Row end) {
    Ranges block(width);
    each_strip(cursor, first, end, columns, [&](const MatrixXd& strip, int kept) {
      const double share = block.grow(kept);
      for (Eigen::Index j = 0; j < width; ++j) {
        const auto values = strip.col(j).head(kept);
        block.include(j, share, (values * (1.0 / kept)).sum(), values.minCoeff(), values.maxCoeff());
      }
    });
    return block;
  };
  Ranges all(width);
  strips::reduce(source, keep, threads, measure, [&](const Ranges& block) {
    const double share = all.grow(block.rows);
    for (Eigen::Index j = 0; j < width; ++j) {
      all.include(j, share, block.centre[j], block.minimum[j], block.maximum[j]);
    }
    return true;
  });
  all.centre = all.centre.max(all.minimum).min(all.maximum);
  return all;
}

struct Moments {
  Moments(Eigen::Index columns, Eigen::Index crossed)
      : sum(ArrayXd::Zero(columns)), squares(sum), products(MatrixXd::Zero(crossed, crossed)) {}

  ArrayXd sum;
  ArrayXd squares;
  MatrixXd products;  ///< The lower triangle.
};

std::vector<double> correlation_matrix(const Moments& moments, Row rows) {
  const Eigen::Index width = moments.sum.size();
  const auto centred = [&](Eigen::Index i, Eigen::Index j) {
    return moments.products(i, j) - moments.sum[i] * moments.sum[j] / rows;
  };
  std::vector<double> correlation(width * width);
  for (Eigen::Index j = 0; j < width; ++j) {
    for (Eigen::Index i = j; i < width; ++i) {
      if (centred(i, i) > 0 && centred(j, j) > 0) {
        const double value = i == j ? 1 : centred(i, j) / std::sqrt(centred(i, i) * centred(j, j));
        correlation[i * width + j] = correlation[j * width + i] = std::clamp(value, -1.0, 1.0);
      }
    }
  }
  return correlation;
}

}  // namespace

ColumnSums Scanner::sums(std::span<const Expression> columns, bool correlations) const {
  const Eigen::Index width = std::ssize(columns);
  const Eigen::Index crossed = correlations ? width : 0;
  const Ranges ranges = find_ranges(*source_, keep_, threads_, columns);
  const std::vector<double> zeros(width);
  ColumnSums result{ranges.rows, zeros, zeros, zeros, zeros};
  if (ranges.rows == 0 || width == 0) {
    result.correlation.resize(crossed * crossed);
    return result;
  }

  // Halves, because the difference of two finite numbers can overflow.
  const ArrayXd half_range = (ranges.maximum / 2 - ranges.minimum / 2).max(std::numeric_limits<double>::min());
  const auto measure = [&](Cursor& cursor, Row first, Row end) {
    Moments block(width, crossed);
    each_strip(cursor, first, end, columns, [&](MatrixXd& strip, int kept) {
      for (Eigen::Index j = 0; j < width; ++j) {
        auto values = strip.col(j).head(kept).array();
        values = (values * 0.5 - ranges.centre[j] * 0.5) * (1 / half_range[j]);
        block.sum[j] += values.sum();
        block.squares[j] += values.square().sum();
      }
      if (correlations) {
        block.products.selfadjointView<Eigen::Lower>().rankUpdate(strip.topRows(kept).transpose());
      }
    });
    return block;
  };
  Moments all(width, crossed);
  const int team = static_cast<int>(std::clamp<Row>(product_budget / (crossed * crossed + 1), 1, threads_));
  strips::reduce(*source_, keep_, team, measure, [&](const Moments& block) {
    all.sum += block.sum;
    all.squares += block.squares;
    all.products += block.products;
    return true;
  });

  for (Eigen::Index j = 0; j < width; ++j) {
    const double shift = all.sum[j] / ranges.rows;
    result.mean[j] = ranges.centre[j] + 2 * shift * half_range[j];
    result.deviation[j] = 2 * std::sqrt(std::max(all.squares[j] / ranges.rows - shift * shift, 0.0)) * half_range[j];
    result.minimum[j] = ranges.minimum[j];
    result.maximum[j] = ranges.maximum[j];
  }
  if (correlations) {
    result.correlation = correlation_matrix(all, ranges.rows);
  }
  return result;
}

}  // namespace cumix
