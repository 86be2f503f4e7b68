#include "cumix/predictions.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>

#include "cumix/error.hpp"
#include "host/model/device.hpp"
#include "host/model/objective.hpp"
#include "host/table/csv.hpp"
#include "host/table/suggest.hpp"

namespace cumix {
namespace {

/// The longest that a double gets, with its separator.
constexpr std::size_t cell_bytes = 26;

void format_rows(const Predictions& predictions, Row first, Row last, std::string& text) {
  const std::size_t columns = predictions.names.size();
  text.resize(std::max<Row>(last - first, 0) * columns * cell_bytes);
  char* end = text.data();
  for (Row row = first; row < last; ++row) {
    for (std::size_t j = 0; j < columns; ++j) {
      if (const double value = predictions.column(j)[row]; !std::isnan(value)) {
        const bool whole = std::fabs(value) < 1e15 && value == std::trunc(value);
        end = (whole ? std::to_chars(end, end + cell_bytes, static_cast<std::int64_t>(value))
                     : std::to_chars(end, end + cell_bytes, value))
                  .ptr;
      }
      *end++ = j + 1 < columns ? ',' : '\n';
    }
  }
  text.resize(end - text.data());
}

}  // namespace

std::span<const double> Predictions::operator[](std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError("the predictions have no column '" + std::string(name) + "'" + did_you_mean(name, names));
  }
  return column(found - names.begin());
}

void Predictions::write_csv(std::ostream& out, int threads) const {
  for (std::size_t j = 0; j < names.size(); ++j) {
    out << csv_field(names[j]) << (j + 1 < names.size() ? ',' : '\n');
  }
  threads = Hardware({.threads = threads}).threads;
  const auto piece_rows = static_cast<Row>(1 + 20'000 / (names.size() + 1));
  std::vector<std::string> pieces(std::min<Row>(4 * threads, divide_up(rows, piece_rows)));
  for (Row first = 0; first < rows && out; first += piece_rows * std::ssize(pieces)) {
    for_each_index(pieces.size(), 1e6, threads, [&](std::size_t index) {
      const Row start = first + static_cast<Row>(index) * piece_rows;
      format_rows(*this, start, std::min(rows, start + piece_rows), pieces[index]);
    });
    for (const std::string& piece : pieces) {
      out << piece;
    }
  }
}

}  // namespace cumix
