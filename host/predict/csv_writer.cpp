#include "host/predict/csv_writer.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>
#include <vector>

#include "host/model/device.hpp"
#include "host/table/text.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

/// The longest that a double gets, with its separator.
constexpr std::size_t number_bytes = 26;

char* write_number(char* place, double value) {
  const bool whole = std::fabs(value) < 1e15 && value == std::trunc(value);
  return (whole ? std::to_chars(place, place + number_bytes, static_cast<std::int64_t>(value))
                : std::to_chars(place, place + number_bytes, value))
      .ptr;
}

class RowFormatter {
 public:
  explicit RowFormatter(std::span<const CsvColumn> columns) : columns_(columns) {
    for (const CsvColumn& column : columns) {
      std::size_t widest = number_bytes;
      std::vector<std::string>& fields = fields_.emplace_back();
      for (const std::string& level : column.levels) {
        widest = std::max(widest, fields.emplace_back(csv_field(level)).size() + 1);
      }
      row_bytes_ += widest;
    }
  }

  /// At most, and never 0.
  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }

  void format(Row first, Row last, std::string& text) const {
    text.resize(std::max<Row>(last - first, 0) * row_bytes_);
    char* end = text.data();
    for (Row row = first; row < last; ++row) {
      for (std::size_t j = 0; j < columns_.size(); ++j) {
        if (const double value = columns_[j].values[row]; !std::isnan(value)) {
          end = fields_[j].empty() ? write_number(end, value)
                                   : std::ranges::copy(fields_[j].at(static_cast<std::size_t>(value)), end).out;
        }
        *end++ = j + 1 < columns_.size() ? ',' : '\n';
      }
    }
    text.resize(end - text.data());
  }

 private:
  std::span<const CsvColumn> columns_;
  std::vector<std::vector<std::string>> fields_;  ///< Each column's levels, quoted where they need it.
  std::size_t row_bytes_ = 1;
};

}  // namespace

void write_columns(std::span<const CsvColumn> columns, Row rows, std::ostream& out, int threads, bool header) {
  for (std::size_t j = 0; j < columns.size() && header; ++j) {
    out << csv_field(columns[j].name) << (j + 1 < columns.size() ? ',' : '\n');
  }
  threads = Hardware({.threads = threads}).threads;
  const RowFormatter formatter(columns);
  const auto piece_rows = static_cast<Row>(1 + 500'000 / formatter.row_bytes());
  std::vector<std::string> pieces(std::min<Row>(4 * threads, divide_up(rows, piece_rows)));
  for (Row first = 0; first < rows && out; first += piece_rows * std::ssize(pieces)) {
    for_each_index(pieces.size(), 1e6, threads, [&](std::size_t index) {
      const Row start = first + static_cast<Row>(index) * piece_rows;
      formatter.format(start, std::min(rows, start + piece_rows), pieces[index]);
    });
    for (const std::string& piece : pieces) {
      out << piece;
    }
  }
}

void write_predictions(const Predictions& predictions, std::ostream& out, int threads, bool header) {
  std::vector<CsvColumn> columns(predictions.names.size());
  for (std::size_t j = 0; j < columns.size(); ++j) {
    columns[j] = {predictions.names[j], predictions.column(j)};
  }
  write_columns(columns, predictions.rows, out, threads, header);
}

}  // namespace cumix
