#include "kernels/rows/host_sums.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <functional>

#include "kernels/rows/strips.hpp"

namespace cumix::strips {
namespace {

using Eigen::MatrixXd;

/// Calls `visit(strip, kept)` for each strip of a block, with the kept rows' values in the top rows of `strip`.
template <class Visit>
void each_strip(Cursor& cursor, Row first, Row end, std::span<const Expression> columns, Visit visit) {
  MatrixXd strip(strip_rows, columns.size());
  for (; first < end; first += strip_rows) {
    int filled = 0;
    cursor.each_run(first, std::min(end, first + strip_rows), [&](Interpreter& rows, int kept) {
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

void add(std::vector<double>& sums, const std::vector<double>& more) {
  std::ranges::transform(sums, more, sums.begin(), std::plus());
}

}  // namespace

Extents find_extents(const Selection& rows, std::span<const Expression> columns) {
  const auto measure = [&](Cursor& cursor, Row first, Row end) {
    Extents block(columns.size());
    each_strip(cursor, first, end, columns, [&](const MatrixXd& strip, int kept) {
      const double share = block.grow(kept);
      for (Eigen::Index j = 0; j < strip.cols(); ++j) {
        const auto values = strip.col(j).head(kept);
        block.include(j, share, (values * (1.0 / kept)).sum(), values.minCoeff(), values.maxCoeff());
      }
    });
    return block;
  };
  Extents all(columns.size());
  reduce(rows, 3 * std::ssize(columns), measure, [&](const Extents& block) {
    const double share = all.grow(block.rows);
    for (std::size_t j = 0; j < columns.size(); ++j) {
      all.include(j, share, block.centre[j], block.minimum[j], block.maximum[j]);
    }
    return true;
  });
  return all;
}

PowerSums sum_moments(const Selection& rows, std::span<const Expression> columns, std::span<const Shrinking> shrinkings,
                      bool crossed) {
  const Eigen::Index width = std::ssize(columns);
  const auto measure = [&](Cursor& cursor, Row first, Row end) {
    PowerSums block(width, crossed);
    each_strip(cursor, first, end, columns, [&](MatrixXd& strip, int kept) {
      for (Eigen::Index j = 0; j < width; ++j) {
        auto values = strip.col(j).head(kept).array();
        values = (values * 0.5 - shrinkings[j].centre * 0.5) * shrinkings[j].factor;
        block.sum[j] += values.sum();
        block.squares[j] += values.square().sum();
      }
      if (crossed) {
        Eigen::Map<MatrixXd> products(block.products.data(), width, width);
        products.selfadjointView<Eigen::Lower>().rankUpdate(strip.topRows(kept).transpose());
      }
    });
    return block;
  };
  PowerSums all(width, crossed);
  reduce(rows, 2 * width + std::ssize(all.products), measure, [&](const PowerSums& block) {
    add(all.sum, block.sum);
    add(all.squares, block.squares);
    add(all.products, block.products);
    return true;
  });
  return all;
}

}  // namespace cumix::strips
