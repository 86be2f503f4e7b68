#include "host/table/csv_header.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <ranges>
#include "cumix/error.hpp"
#include "host/table/csv_fields.hpp"

namespace cumix::csv {
namespace {

using namespace std::literals;

constexpr std::size_t max_fields = 100'000;
constexpr std::size_t most_title_lines = 30;

void refuse_other_formats(std::string_view start, const std::string& name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> formats = {{
      {"\xFF\xFE", "is UTF-16 text; give --encoding UTF-16"},
      {"\xFE\xFF", "is UTF-16 text; give --encoding UTF-16"},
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
    throw InputError(name + " has zero bytes, so it is binary, or UTF-16 and needs --encoding UTF-16LE");
  }
}

using Record = std::vector<std::string>;

/// The start of a file as one separator splits it.
struct Reading {
  char separator = ',';
  Record names;
  Record first_row;
  std::size_t bytes = 0;  ///< Up to the end of the header.
  Row line = 0;
  Row next_line = 0;
  std::optional<Fault> fault;  ///< In the header.
  bool complete = false;       ///< Whether the text went on past both records.
};

struct Line {
  Record cells;
  Row number = 0;
  bool quoted = false;  ///< Its first cell is.
  const char* end = nullptr;
  Row next_number = 0;
};

std::size_t count_filled(const Record& cells) { return cells.size() - std::ranges::count(cells, ""sv); }

bool is_number(const std::string& cell) { return parse_number(cell) || parse_number(cell, ',') || parse_date(cell); }

/// The next record that is not empty; one without cells at the end.
Line next_line(Fields& fields) {
  while (fields.next_record()) {
    Line line{{}, fields.line(), *fields.position() == '"'};
    do {
      line.cells.emplace_back(fields.read());
    } while (fields.next_field() && line.cells.size() <= max_fields);
    line.end = fields.position();
    line.next_number = fields.line();
    if (count_filled(line.cells) > 0 || line.cells.size() > max_fields) {
      return line;
    }
  }
  return {};
}

/// Lines with one cell each are a title if several names follow them, and then a row as wide. Otherwise this is 0.
std::size_t count_title_lines(const std::vector<Line>& lines) {
  const auto header = std::ranges::find_if(lines, [](const Line& line) { return count_filled(line.cells) > 1; });
  const bool found = lines.end() - header > 1 && std::ranges::none_of(header->cells, is_number) &&
                     header[1].cells.size() == header->cells.size() &&
                     std::none_of(lines.begin(), header, [](const Line& line) { return line.cells[0].empty(); });
  return found ? header - lines.begin() : 0;
}

Reading read_start(std::string_view text, char separator) {
  Reading reading{separator};
  Fields fields(text, separator);
  std::vector<Line> lines;
  try {
    for (std::size_t wide = 0; wide < 2 && lines.size() < most_title_lines && fields.position() != fields.end();) {
      if (Line line = next_line(fields); !line.cells.empty()) {
        wide += wide > 0 || count_filled(line.cells) > 1 ? 1 : 0;
        lines.push_back(std::move(line));
      }
      reading.complete = reading.complete || (lines.size() > 1 && fields.position() != fields.end());
    }
  } catch (const Fault& fault) {
    reading.fault = lines.empty() ? std::optional(fault) : std::nullopt;
    reading.complete = reading.complete || fields.position() != fields.end();
  }
  if (lines.empty()) {
    return reading;
  }
  lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(count_title_lines(lines)));
  lines.resize(2);
  reading.names = lines[0].cells;
  reading.first_row = lines[1].cells;
  reading.bytes = lines[0].end - text.data();
  reading.line = lines[0].number;
  reading.next_line = lines[0].next_number;
  // R's write.table gives its row names no place in the header.
  if (lines[0].quoted && lines[1].quoted && reading.first_row.size() == reading.names.size() + 1 &&
      reading.first_row[0] == "1" && !reading.first_row.back().empty()) {
    reading.names.insert(reading.names.begin(), "");
  }
  return reading;
}

/// A separator is the more likely if it splits the header, then if the first row agrees, then if it splits that row.
/// Spaces are in names and titles too, so they count only if the first row agrees, and has a number.
int plausibility(const Reading& reading) {
  const bool agrees = reading.names.size() > 1 && reading.names.size() == reading.first_row.size();
  if (reading.fault || (reading.separator == ' ' && !(agrees && std::ranges::any_of(reading.first_row, is_number)))) {
    return -1;
  }
  if (reading.names.size() > 1) {
    return !agrees ? 2 : reading.separator == ' ' ? 3 : 4;
  }
  return reading.first_row.size() > 1 ? 1 : 0;
}

/// The sign that an option names, or 0 if it is empty.
char sign_named(const char* option, const std::string& name, std::string_view signs,
                const std::vector<std::string>& names) {
  const auto place = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (!name.empty() && place == names.size() && !(name.size() == 1 && signs.contains(name))) {
    throw InputError(option + " has no "s + in_quotes(name) + "; it takes " +
                     (names | std::views::join_with(", "sv) | std::ranges::to<std::string>()));
  }
  return name.empty() ? '\0' : place < names.size() ? signs[place] : name[0];
}

/// A comma, if the first rows have no number with a point, and one with a comma that cannot separate thousands.
char find_decimal(std::string_view rows, char separator) {
  std::string text(rows.substr(0, rows.find_last_of("\r\n") + 1));
  Fields fields(text, separator);
  bool commas = false;
  try {
    for (Line line = next_line(fields); !line.cells.empty(); line = next_line(fields)) {
      for (const std::string& cell : line.cells) {
        if (cell.contains('.') && parse_number(cell)) {
          return '.';
        }
        const std::size_t comma = cell.find(',');
        const std::size_t first_digit = cell.find_first_of("123456789");
        commas = commas || (comma != std::string::npos && parse_number(cell, ',') &&
                            (cell.size() != comma + 4 || first_digit > comma || comma > first_digit + 3));
      }
    }
  } catch (const Fault&) {
    return commas ? ',' : '.';  // The sample may end within quotes.
  }
  return commas ? ',' : '.';
}

/// The readings of the separators that occur, most plausible first.
std::vector<Reading> read_starts(Input& input, char given) {
  for (std::size_t bytes = std::size_t{1} << 14;; bytes *= 4) {
    std::string text(input.peek(bytes));
    text += '\n';
    std::vector<Reading> readings;
    for (const char separator : {',', ';', '\t', ' '}) {
      if (given != 0 ? separator == given : separator == ',' || text.contains(separator)) {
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

Header read_header(Input& input, const TextFormat& format) {
  const char separator = sign_named("--separator", format.separator, ",;\t ", {"comma", "semicolon", "tab", "space"});
  const char decimal = sign_named("--decimal", format.decimal, ".,", {"point", "comma"});
  refuse_other_formats(input.peek(64), input.name());
  while (input.peek(3).starts_with("\xEF\xBB\xBF")) {
    input.skip(3);
  }
  std::vector<Reading> readings = read_starts(input, separator);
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
  if (readings.size() > 1 && plausibility(readings[1]) == 4) {
    throw refusal(best.line, "both " + plural(best.separator) + " and " + plural(readings[1].separator) +
                                 " could separate the columns; say which with --separator");
  }
  for (std::string& name : best.names) {
    name = std::string(unguarded(name));
    if (!is_utf8(name)) {
      throw refusal(best.line,
                    "the name " + in_quotes(name) + " is not UTF-8 text; give its --encoding, such as latin1");
    }
  }
  const auto is_word = [](const std::string& cell) { return !cell.empty() && !parse_number(cell); };
  if (count_filled(best.names) == 1 && !best.names[0].empty() && std::ranges::count_if(best.first_row, is_word) > 1) {
    throw refusal(best.line, in_quotes(best.names[0]) + " looks like a title; the first line must hold the names of " +
                                 "the columns, so remove what stands above them");
  }
  input.skip(best.bytes);
  constexpr std::size_t sample = 1 << 14;
  return {std::move(best.names), best.separator, best.line + 1, best.next_line + 1,
          decimal != 0 ? decimal : find_decimal(input.peek(sample).substr(0, sample), best.separator)};
}

}  // namespace cumix::csv
