#include "kernels/rows/scan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace cumix {
namespace {

std::vector<double> correlation_matrix(const PowerSums& moments, double rows) {
  const std::size_t width = moments.sum.size();
  const auto centred = [&](std::size_t i, std::size_t j) {
    return moments.products[j * width + i] - moments.sum[i] * moments.sum[j] / rows;
  };
  std::vector<double> correlation(width * width);
  for (std::size_t j = 0; j < width; ++j) {
    for (std::size_t i = j; i < width; ++i) {
      if (centred(i, i) > 0 && centred(j, j) > 0) {
        const double value = i == j ? 1 : centred(i, j) / std::sqrt(centred(i, i) * centred(j, j));
        correlation[i * width + j] = correlation[j * width + i] = std::clamp(value, -1.0, 1.0);
      }
    }
  }
  return correlation;
}

}  // namespace

Scanner::Scanner(const RowSource& source, Expression keep, int threads)
    : rows_{&source, std::move(keep), std::max(threads, 1)}, sweeper_(&sweeper_of(source)) {}

Row Scanner::count() const { return keeps_all(rows_.keep) ? rows_.source->rows() : sweeper_->count(rows_); }

// Two sweeps. The first finds each column's range and a centre. The second sums z = (x - centre) / range and its
// products, which can neither overflow nor cancel, and the sum of z corrects what the centre missed.
ColumnSums Scanner::sums(std::span<const Expression> columns, bool correlations) const {
  const std::size_t width = columns.size();
  const Extents extents = sweeper_->extents(rows_, columns);
  const std::vector<double> zeros(width);
  ColumnSums result{extents.rows, zeros, zeros, zeros, zeros};
  if (extents.rows == 0 || width == 0) {
    result.correlation.resize(correlations ? width * width : 0);
    return result;
  }
  result.minimum = extents.minimum;
  result.maximum = extents.maximum;
  const auto half_range = [&](std::size_t j) {
    return std::max(extents.maximum[j] / 2 - extents.minimum[j] / 2, std::numeric_limits<double>::min());
  };
  std::vector<Shrinking> shrinkings(width);
  for (std::size_t j = 0; j < width; ++j) {
    shrinkings[j] = {std::fmin(std::fmax(extents.centre[j], extents.minimum[j]), extents.maximum[j]),
                     1 / half_range(j)};
  }
  const PowerSums moments = sweeper_->moments(rows_, columns, shrinkings, correlations);
  const auto rows = static_cast<double>(extents.rows);
  for (std::size_t j = 0; j < width; ++j) {
    const double shift = moments.sum[j] / rows;
    result.mean[j] = shrinkings[j].centre + 2 * shift * half_range(j);
    result.deviation[j] = 2 * std::sqrt(std::max(moments.squares[j] / rows - shift * shift, 0.0)) * half_range(j);
  }
  if (correlations) {
    result.correlation = correlation_matrix(moments, rows);
  }
  return result;
}

std::optional<Offence> Scanner::first_non_finite(std::span<const Expression> columns) const {
  return sweeper_->first_non_finite(rows_, columns);
}

std::optional<Offence> Scanner::first_failing(const Expression& condition, const Expression& value) const {
  return sweeper_->first_failing(rows_, condition, value);
}

std::vector<double> Scanner::distinct(const Expression& column, std::size_t limit) const {
  return sweeper_->distinct(rows_, column, limit);
}

std::vector<double> Scanner::spread(const Expression& column, std::size_t limit) const {
  // One pick from the middle of each of some equal shares of the kept rows.
  const Row rows = count();
  std::vector<Row> picks(std::min<std::size_t>(rows, std::max<std::size_t>(limit, 1)));
  for (std::size_t i = 0; i < picks.size(); ++i) {
    picks[i] = static_cast<Row>((static_cast<double>(i) + 0.5) * rows / picks.size());
  }
  return picked(column, picks);
}

std::vector<double> Scanner::picked(const Expression& column, std::span<const Row> picks) const {
  return sweeper_->picked(rows_, column, picks);
}

std::vector<double> Scanner::level_totals(const Expression& level, Row levels,
                                          std::span<const Expression> columns) const {
  return sweeper_->level_totals(rows_, level, levels, columns);
}

void Scanner::each_level_pair(const Expression& first, const Expression& second,
                              const std::function<void(Row, Row)>& visit) const {
  sweeper_->each_level_pair(rows_, first, second, visit);
}

std::vector<Row> Scanner::places() const { return sweeper_->places(rows_); }

std::vector<double> Scanner::values(const Expression& column) const { return sweeper_->values(rows_, column); }

}  // namespace cumix
