#include "host/table/csv_header.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cumix/error.hpp"
#include "host/table/csv_fields.hpp"

namespace cumix::csv {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t max_fields = 100'000;

void refuse_other_formats(std::string_view start, const std::string& name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> formats = {{
      {"\xFF\xFE", "is UTF-16 text; save it as UTF-8"},
      {"\xFE\xFF", "is UTF-16 text; save it as UTF-8"},
      {"\x93NUMPY", "is a NumPy array; give it as a file whose name ends in .npy"},
      {"\x28\xB5\x2F\xFD", "is compressed with zstd; unpack it"},
      {"\xFD\x37\x7A\x58\x5A", "is compressed with xz; unpack it"},
      {"BZh91AY", "is compressed with bzip2; unpack it"},
      {"PK\x03\x04", "is an Excel workbook (xlsx) or a zip archive; save the table as CSV"},
      {"\xD0\xCF\x11\xE0", "is an Excel workbook (xls); save the table as CSV"},
      {"PAR1\x15", "is a Parquet file; give it as a file whose name ends in .parquet"},
      {"ARROW1\0"sv, "is an Arrow file; give it as a file whose name ends in .arrow"},
  }};
  for (const auto& [magic, cause] : formats) {
    if (start.starts_with(magic)) {
      throw InputError(name + " " + std::string(cause));
    }
  }
  if (start.substr(0, start.find_first_of("\r\n")).find('\0') != std::string_view::npos) {
    throw InputError(name + " has zero bytes, so it is binary or UTF-16; save the table as CSV in UTF-8");
  }
}

/// The start of a file as one separator splits it.
struct Reading {
  char separator = ',';
  std::vector<std::string> names;
  std::vector<std::string> first_row;
  std::size_t bytes = 0;  ///< Up to the end of the header.
  Row line = 0;
  Row next_line = 0;
  std::optional<Fault> fault;  ///< In the header.
  bool complete = false;       ///< Whether the text went on past both records.
};

std::vector<std::string> read_record(Fields& fields) {
  std::vector<std::string> cells;
  do {
    cells.emplace_back(fields.read());
  } while (fields.next_field() && cells.size() <= max_fields);
  return cells;
}

std::size_t count_filled(const std::vector<std::string>& cells) {
  return cells.size() - std::ranges::count(cells, ""sv);
}

Reading read_start(std::string_view text, char separator) {
  Reading reading{separator};
  Fields fields(text, separator);
  const auto next_filled = [&](Row& line) {
    while (fields.next_record()) {
      line = fields.line();
      if (std::vector<std::string> cells = read_record(fields); count_filled(cells) > 0) {
        return cells;
      }
    }
    return std::vector<std::string>();
  };
  try {
    reading.names = next_filled(reading.line);
    reading.bytes = fields.position() - text.data();
    reading.next_line = fields.line();
    Row ignored = 0;
    reading.first_row = next_filled(ignored);
  } catch (const Fault& fault) {
    if (reading.names.empty()) {
      reading.fault = fault;
    }
  }
  reading.complete = fields.position() != fields.end();
  return reading;
}

/// A separator is the more likely if it splits the header, then if the first row agrees, then if it splits that row.
int plausibility(const Reading& reading) {
  if (reading.fault) {
    return -1;
  }
  if (reading.names.size() > 1) {
    return reading.names.size() == reading.first_row.size() ? 3 : 2;
  }
  return reading.first_row.size() > 1 ? 1 : 0;
}

/// The readings of the separators that occur, most plausible first.
std::vector<Reading> read_starts(Input& input) {
  for (std::size_t bytes = std::size_t{1} << 14;; bytes *= 4) {
    std::string text(input.peek(bytes));
    text += '\n';
    std::vector<Reading> readings;
    for (const char separator : {',', ';', '\t'}) {
      if (separator == ',' || text.find(separator) != std::string::npos) {
        readings.push_back(read_start(text, separator));
      }
    }
    std::ranges::stable_sort(readings, std::greater<>(), plausibility);
    const auto cut_short = [](const Reading& reading) { return !reading.complete; };
    if (input.exhausted() || std::ranges::none_of(readings, cut_short)) {
      return readings;
    }
    if (bytes >= max_record_bytes) {
      if (!readings[0].fault && readings[0].bytes == text.size()) {
        readings[0].fault = Fault{readings[0].line, "the line is longer than 16 MB"};
      }
      return readings;
    }
  }
}

std::string plural(char separator) { return separator == ',' ? "commas" : separator == ';' ? "semicolons" : "tabs"; }

}  // namespace

Header read_header(Input& input) {
  refuse_other_formats(input.peek(64), input.name());
  while (input.peek(3).starts_with("\xEF\xBB\xBF")) {
    input.skip(3);
  }
  std::vector<Reading> readings = read_starts(input);
  Reading& best = readings[0];
  const auto refusal = [&](Row line, const std::string& cause) {
    return InputError(input.name() + " line " + std::to_string(line + 1) + ": " + cause);
  };
  if (best.fault) {
    throw refusal(best.fault->line, best.fault->cause);
  }
  if (best.names.empty()) {
    throw InputError(input.name() + " is empty");
  }
  if (best.names.size() > max_fields) {
    throw refusal(best.line, "there are more than " + std::to_string(max_fields) + " columns");
  }
  if (readings.size() > 1 && plausibility(readings[1]) == 3) {
    throw refusal(best.line, "both " + plural(best.separator) + " and " + plural(readings[1].separator) +
                                 " could separate the columns; put the names in quotes");
  }
  for (const std::string& name : best.names) {
    if (!is_utf8(name)) {
      throw refusal(best.line, "the name " + in_quotes(name) + " is not UTF-8 text; save the file as UTF-8");
    }
  }
  const auto is_word = [](const std::string& cell) { return !cell.empty() && !parse_number(cell); };
  if (count_filled(best.names) == 1 && !best.names[0].empty() && std::ranges::count_if(best.first_row, is_word) > 1) {
    throw refusal(best.line, in_quotes(best.names[0]) + " looks like a title; the first line must hold the names of " +
                                 "the columns, so remove what stands above them");
  }
  input.skip(best.bytes);
  return {std::move(best.names), best.separator, best.line + 1, best.next_line + 1};
}

}  // namespace cumix::csv
