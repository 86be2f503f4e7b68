#include "kernels/rows/scan.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace cumix {
namespace {

constexpr Row all_rows = 50'001;
constexpr int width = 6;

/// Row by row: the row's index, a timestamp, a tiny and a huge number, a constant, and 0 in the rows to leave out.
class Source : public RowSource {
 public:
  explicit Source(Row chunk_rows) : chunk_rows_(chunk_rows) {
    for (Row row = 0; row < all_rows; ++row) {
      const double wave = std::sin(row);
      const bool kept = row % 7 != 0 && (row < 4000 || row > 9000);
      cells_.insert(cells_.end(), {static_cast<double>(row), 1.7e9 + wave, 1e-9 * (wave + std::cos(3 * row)),
                                   -1e160 * wave, 0.1, kept ? 1.0 : 0.0});
    }
  }

  [[nodiscard]] long double at(Row row, int column) const { return cells_[row * width + column]; }
  [[nodiscard]] std::size_t chunk_count() const override { return divide_up(all_rows, chunk_rows_); }

  [[nodiscard]] Chunk chunk(std::size_t index) const override {
    const Row first = static_cast<Row>(index) * chunk_rows_;
    Chunk view{first, std::min(chunk_rows_, all_rows - first)};
    for (int column = 0; column < width; ++column) {
      view.columns.push_back({&cells_[first * width + column], width});
    }
    return view;
  }

 private:
  Row chunk_rows_;
  std::vector<double> cells_;
};

Expression column(int index) { return {{Op::variable, index}}; }

TEST(Scanner, SumsMatchALongDoubleLoopAtAnyScale) {
  const Source source(1000);
  const ColumnSums sums = Scanner(source, column(5), 2).sums({{column(1), column(2), column(3), column(4)}}, true);
  const auto mean = [&](const auto& value) {
    long double total = 0;
    for (Row row = 0; row < all_rows; ++row) {
      total += source.at(row, 5) * value(row);
    }
    return total / sums.rows;
  };
  // Measured from the first row, so that the loop itself is exact enough.
  const auto centred = [&](int j) {
    const long double centre = mean([&](Row row) { return source.at(row, j) - source.at(0, j); });
    return [&, j, centre](Row row) { return source.at(row, j) - source.at(0, j) - centre; };
  };
  const auto covariance = [&](int i, int j) {
    return mean([x = centred(i), y = centred(j)](Row row) { return x(row) * y(row); });
  };
  for (int i = 1; i <= 3; ++i) {
    const double deviation = std::sqrt(covariance(i, i));
    EXPECT_NEAR(sums.deviation[i - 1] / deviation, 1, 1e-13);
    EXPECT_NEAR(sums.mean[i - 1], source.at(0, i) - centred(i)(0), 1e-15 * (std::abs(sums.mean[i - 1]) + deviation));
    for (int j = 1; j <= 3; ++j) {
      EXPECT_NEAR(sums.correlation[(i - 1) * 4 + j - 1], covariance(i, j) / deviation / std::sqrt(covariance(j, j)),
                  1e-13);
    }
    EXPECT_EQ(sums.correlation[12 + i], 0);
  }
  EXPECT_EQ(sums.mean[3], 0.1);
  EXPECT_EQ(sums.deviation[3], 0);
  EXPECT_NEAR(sums.minimum[0], 1.7e9 - 1, 1e-3);
  EXPECT_NEAR(sums.maximum[0], 1.7e9 + 1, 1e-3);
}

TEST(Scanner, GivesTheSameBitsForAnyChunksAndThreads) {
  const std::vector<Expression> columns = {column(0), column(1), column(2), column(3)};
  const ColumnSums expected = Scanner(Source(all_rows), column(5), 1).sums(columns, true);
  for (const auto& [chunk_rows, threads] : {std::pair{97, 1}, {4097, 2}, {300, 3}}) {
    const ColumnSums sums = Scanner(Source(chunk_rows), column(5), threads).sums(columns, true);
    EXPECT_EQ(sums.mean, expected.mean);
    EXPECT_EQ(sums.deviation, expected.deviation);
    EXPECT_EQ(sums.correlation, expected.correlation);
  }
}

TEST(Scanner, FindsTheFirstOffenceAmongKeptRows) {
  const Source source(333);
  const Scanner scanner(source, column(5), 3);
  const auto pole_at = [](double row) {
    return binary(constant_expression(1), binary(column(0), constant_expression(row), Op::subtract), Op::divide);
  };
  const Offence pole = scanner.first_non_finite({{pole_at(14), pole_at(30'003), pole_at(30'001)}}).value_or(Offence{});
  EXPECT_EQ(pole.row, 30'001);
  EXPECT_EQ(pole.expression, 2);
  EXPECT_FALSE(scanner.first_non_finite({{pole_at(14)}}));
  const Expression early = binary(column(0), constant_expression(4500), Op::less);
  EXPECT_EQ(scanner.first_failing(early, column(0)).value_or(Offence{}).value, 9001);
}

TEST(Scanner, CountsListsAndSamples) {
  const Source source(333);
  const Scanner all(source, constant_expression(1), 2);
  EXPECT_EQ(all.count(), all_rows);
  EXPECT_EQ(all.distinct(column(5), 2), (std::vector<double>{0, 1}));
  EXPECT_GT(all.distinct(column(0), 10).size(), 10);
  EXPECT_EQ(all.spread(column(0), 2), (std::vector<double>{12'500, 37'500}));
  const Scanner one(source, unary(column(0), {Op::is_level, 0, 777}), 2);
  EXPECT_EQ(one.spread(column(0), 5), std::vector<double>{777});
}

}  // namespace
}  // namespace cumix
