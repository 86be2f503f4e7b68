#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "kernels/rows/host_sums.hpp"
#include "kernels/rows/scratch.hpp"
#include "kernels/rows/strips.hpp"

namespace cumix {
namespace {

using strips::Cursor;

/// Calls visit(interpreter, kept) for each run of kept rows, in order.
template <class Visit>
void each_run(const Selection& rows, Visit visit) {
  Cursor(rows).each_run(0, rows.source->rows(), visit);
}

/// The first offence that `inspect` finds in a run of rows.
template <class Inspect>
std::optional<Offence> first_offence(const Selection& selection, Inspect inspect) {
  std::optional<Offence> first_found;
  const auto measure = [&](Cursor& cursor, Row first, Row end) {
    std::optional<Offence> found;
    cursor.each_run(first, end, [&](Interpreter& rows, int kept) { found = found ? found : inspect(rows, kept); });
    return found;
  };
  strips::reduce(selection, 1, measure, [&](const std::optional<Offence>& found) {
    first_found = found;
    return !found;
  });
  return first_found;
}

bool all_finite(std::span<const double> values) {
  const double* data = values.data();
  double probe = 0;
#pragma omp simd reduction(+ : probe)
  for (std::size_t row = 0; row < values.size(); ++row) {
    probe += data[row] * 0;
  }
  return probe == 0;
}

std::vector<double> block_values(Cursor& cursor, Row first, Row end, const Expression& column) {
  std::vector<double> all;
  all.reserve(end - first);
  cursor.each_run(first, end, [&](Interpreter& rows, int /*kept*/) { all.append_range(rows.evaluate(column)); });
  return all;
}

class HostSweeper final : public Sweeper {
 public:
  [[nodiscard]] Row count(const Selection& selection) const override {
    Row total = 0;
    const auto measure = [](Cursor& cursor, Row first, Row end) {
      Row rows = 0;
      cursor.each_run(first, end, [&](Interpreter& /*rows*/, int kept) { rows += kept; });
      return rows;
    };
    strips::reduce(selection, 1, measure, [&](Row rows) {
      total += rows;
      return true;
    });
    return total;
  }

  [[nodiscard]] Extents extents(const Selection& rows, std::span<const Expression> columns) const override {
    return strips::find_extents(rows, columns);
  }

  [[nodiscard]] PowerSums moments(const Selection& rows, std::span<const Expression> columns,
                                  std::span<const Shrinking> shrinkings, bool crossed) const override {
    return strips::sum_moments(rows, columns, shrinkings, crossed);
  }

  [[nodiscard]] std::optional<Offence> first_non_finite(const Selection& selection,
                                                        std::span<const Expression> columns) const override {
    return first_offence(selection, [&](Interpreter& rows, int kept) {
      std::optional<Offence> found;
      int end = kept;
      for (std::size_t column = 0; column < columns.size(); ++column) {
        const std::span<const double> values = rows.evaluate(columns[column]).first(end);
        if (!all_finite(values)) {
          end = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); }) - values.begin();
          found = Offence{rows.source_row(end), column, values[end]};
        }
      }
      return found;
    });
  }

  [[nodiscard]] std::optional<Offence> first_failing(const Selection& selection, const Expression& condition,
                                                     const Expression& value) const override {
    return first_offence(selection, [&](Interpreter& rows, int kept) -> std::optional<Offence> {
      const std::span<const double> flags = rows.evaluate(condition);
      const int row = std::ranges::find(flags, 0.0) - flags.begin();
      if (row == kept) {
        return std::nullopt;
      }
      return Offence{rows.source_row(row), 0, rows.evaluate(value)[row]};
    });
  }

  [[nodiscard]] std::vector<double> distinct(const Selection& rows, const Expression& column,
                                             std::size_t limit) const override {
    std::set<double> all;
    const auto measure = [&](Cursor& cursor, Row first, Row end) {
      std::vector<double> found;
      for (const double value : block_values(cursor, first, end, column)) {
        const auto place = std::ranges::lower_bound(found, value);
        if (!std::isnan(value) && found.size() <= limit && (place == found.end() || *place != value)) {
          found.insert(place, value + 0.0);  // Adding zero turns -0 into 0.
        }
      }
      return found;
    };
    strips::reduce(rows, 8 * strips::block_rows, measure, [&](const std::vector<double>& found) {
      all.insert(found.begin(), found.end());
      return all.size() <= limit;
    });
    return {all.begin(), all.end()};
  }

  [[nodiscard]] std::vector<Row> places(const Selection& selection) const override {
    std::vector<Row> all;
    each_run(selection, [&](const Interpreter& rows, int kept) {
      for (int i = 0; i < kept; ++i) {
        all.push_back(rows.source_row(i));
      }
    });
    return all;
  }

  [[nodiscard]] std::vector<double> values(const Selection& rows, const Expression& column) const override {
    Cursor cursor(rows);
    return block_values(cursor, 0, rows.source->rows(), column);
  }

  [[nodiscard]] std::vector<double> picked(const Selection& rows, const Expression& column,
                                           std::span<const Row> picks) const override {
    std::vector<double> found;
    if (keeps_all(rows.keep) && 100 * std::ssize(picks) < rows.source->rows()) {
      Cursor cursor(rows);
      for (const Row pick : picks) {
        found.append_range(block_values(cursor, pick, pick + 1, column));
      }
      return found;
    }
    Row seen = 0;
    const auto measure = [&](Cursor& cursor, Row first, Row end) { return block_values(cursor, first, end, column); };
    strips::reduce(rows, 8 * strips::block_rows, measure, [&](const std::vector<double>& values) {
      while (found.size() < picks.size() && picks[found.size()] < seen + std::ssize(values)) {
        found.push_back(values[picks[found.size()] - seen]);
      }
      seen += std::ssize(values);
      return found.size() < picks.size();
    });
    return found;
  }

  [[nodiscard]] std::vector<double> level_totals(const Selection& selection, const Expression& level, Row levels,
                                                 std::span<const Expression> columns) const override {
    std::vector<double> totals(levels * columns.size());
    each_run(selection, [&](Interpreter& rows, int kept) {
      Row codes[Interpreter::strip_rows];
      std::ranges::copy(rows.evaluate(level), codes);
      for (std::size_t j = 0; j < columns.size(); ++j) {
        const std::span<const double> values = rows.evaluate(columns[j]);
        for (int row = 0; row < kept; ++row) {
          totals[codes[row] * columns.size() + j] += values[row];
        }
      }
    });
    return totals;
  }

  void each_level_pair(const Selection& selection, const Expression& first, const Expression& second,
                       const std::function<void(Row, Row)>& visit) const override {
    each_run(selection, [&](Interpreter& rows, int kept) {
      Row codes[Interpreter::strip_rows];
      std::ranges::copy(rows.evaluate(first), codes);
      const std::span<const double> others = rows.evaluate(second);
      for (int row = 0; row < kept; ++row) {
        visit(codes[row], static_cast<Row>(others[row]));
      }
    });
  }

  [[nodiscard]] OwnedColumn recode(const RowSource& source, std::size_t variable,
                                   Translation translation) const override {
    const auto owner = std::make_shared<RowVector<std::int32_t>>();
    RowVector<std::int32_t>& codes = *owner;
    codes.reserve(source.rows());
    const Expression cell = variable_expression(variable);
    each_run({&source, constant_expression(1)}, [&](Interpreter& rows, int /*kept*/) {
      for (const double value : rows.evaluate(cell)) {
        codes.push_back(translation(value));
      }
    });
    return {{codes.data(), 1, CellType::int32, true}, owner};
  }

  [[nodiscard]] OwnedColumn take(const RowSource& source, const Expression& column,
                                 std::span<const Row> from) const override {
    const std::vector<double> all = values({&source, constant_expression(1)}, column);
    std::vector<double> taken(from.size());
    std::ranges::transform(from, taken.begin(), [&](Row row) { return all[row]; });
    return owned_column(std::move(taken));
  }

  [[nodiscard]] OwnedColumn adopt(OwnedColumn column, Row /*rows*/) const override { return column; }
};

}  // namespace

const Sweeper& sweeper_of(const RowSource& source) {
  static const HostSweeper host;
  return source.device() != nullptr ? *source.device() : host;
}

}  // namespace cumix
