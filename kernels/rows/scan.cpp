#include "kernels/rows/scan.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "kernels/rows/strips.hpp"

namespace cumix {
namespace {

using cpu::Interpreter;
using strips::Cursor;

/// The first offence that `inspect` finds in a run of rows.
template <class Inspect>
std::optional<Offence> first_offence(const RowSource& source, const Expression& keep, int threads, Inspect inspect) {
  std::optional<Offence> first_found;
  const auto measure = [&](Cursor& cursor, Row first, Row end) {
    std::optional<Offence> found;
    cursor.each_run(first, end, [&](Interpreter& rows, int kept) { found = found ? found : inspect(rows, kept); });
    return found;
  };
  strips::reduce(source, keep, threads, measure, [&](const std::optional<Offence>& found) {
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
  cursor.each_run(first, end, [&](Interpreter& rows, int /*kept*/) {
    const std::span<const double> values = rows.evaluate(column);
    all.insert(all.end(), values.begin(), values.end());
  });
  return all;
}

}  // namespace

Scanner::Scanner(const RowSource& source, Expression keep, int threads)
    : source_(&source), keep_(std::move(keep)), threads_(std::max(threads, 1)) {}

Row Scanner::count() const {
  Row total = 0;
  const auto measure = [](Cursor& cursor, Row first, Row end) {
    Row rows = 0;
    cursor.each_run(first, end, [&](Interpreter& /*rows*/, int kept) { rows += kept; });
    return rows;
  };
  strips::reduce(*source_, keep_, threads_, measure, [&](Row rows) {
    total += rows;
    return true;
  });
  return total;
}

std::optional<Offence> Scanner::first_non_finite(std::span<const Expression> columns) const {
  return first_offence(*source_, keep_, threads_, [&](Interpreter& rows, int kept) {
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

std::optional<Offence> Scanner::first_failing(const Expression& condition, const Expression& value) const {
  return first_offence(*source_, keep_, threads_, [&](Interpreter& rows, int kept) -> std::optional<Offence> {
    const std::span<const double> flags = rows.evaluate(condition);
    const int row = std::ranges::find(flags, 0.0) - flags.begin();
    if (row == kept) {
      return std::nullopt;
    }
    return Offence{rows.source_row(row), 0, rows.evaluate(value)[row]};
  });
}

std::vector<double> Scanner::distinct(const Expression& column, std::size_t limit) const {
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
  strips::reduce(*source_, keep_, threads_, measure, [&](const std::vector<double>& found) {
    all.insert(found.begin(), found.end());
    return all.size() <= limit;
  });
  return {all.begin(), all.end()};
}

std::vector<double> Scanner::spread(const Expression& column, std::size_t limit) const {
  // One pick from the middle of each of `wanted` equal shares of the kept rows.
  const Row rows = count();
  const Row wanted = std::min<std::size_t>(rows, std::max<std::size_t>(limit, 1));
  std::vector<double> picked;
  Row seen = 0;
  const auto measure = [&](Cursor& cursor, Row first, Row end) { return block_values(cursor, first, end, column); };
  strips::reduce(*source_, keep_, threads_, measure, [&](const std::vector<double>& values) {
    while (std::ssize(picked) < wanted) {
      const auto next = static_cast<Row>((static_cast<double>(picked.size()) + 0.5) * rows / wanted);
      if (next >= seen + std::ssize(values)) {
        break;
      }
      picked.push_back(values[next - seen]);
    }
    seen += std::ssize(values);
    return true;
  });
  return picked;
}

void Scanner::each_row(std::span<const Expression> columns,
                       const std::function<void(std::span<const double>)>& visit) const {
  const std::size_t width = columns.size();
  std::vector<double> strip(strips::strip_rows * width);
  Cursor(*source_, keep_).each_run(0, strips::row_count(*source_), [&](Interpreter& rows, int kept) {
    for (std::size_t j = 0; j < width; ++j) {
      const std::span<const double> values = rows.evaluate(columns[j]);
      for (int row = 0; row < kept; ++row) {
        strip[row * width + j] = values[row];
      }
    }
    for (int row = 0; row < kept; ++row) {
      visit(std::span(strip).subspan(row * width, width));
    }
  });
}

}  // namespace cumix
