#include "host/table/objection.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "host/table/text.hpp"

namespace cumix {
namespace {

enum class Look : std::uint8_t { number, decorated_number, date, word };

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Three groups of digits with the same sign between them, and perhaps a time after; or a time alone.
bool is_date(std::string_view cell) {
  const std::string_view day = cell.substr(0, cell.find_first_of(" T"));
  if (day.empty() || !is_digit(day.front()) || !is_digit(day.back())) {
    return false;
  }
  std::string signs;
  std::ranges::remove_copy_if(day, std::back_inserter(signs), is_digit);
  const bool thousands = signs == ".." && day.size() - day.rfind('.') == 4;
  return signs == "--" || signs == "//" || signs == "::" || (signs == ".." && !thousands);
}

/// Whether the cell is a number once separators, currency signs and the like are taken out.
bool is_decorated_number(std::string_view cell) {
  static constexpr std::array<std::string_view, 22> decorations = {
      ",",   ".",   "'", " ", "%", "R$", "$", "(",      ")",      "USD",    "EUR",
      "GBP", "CHF", "€", "£", "¥", "₹",  "’", "\u00A0", "\u202F", "\u2009", "\u2212"};
  std::string bare;
  while (!cell.empty()) {
    const auto* found = std::ranges::find_if(decorations, [&](std::string_view d) { return cell.starts_with(d); });
    if (found == decorations.end()) {
      bare += cell.front();
    }
    cell.remove_prefix(found == decorations.end() ? 1 : found->size());
  }
  return parse_number(bare).has_value();
}

Look look_of(std::string_view cell, char decimal = '.') {
  if (std::ranges::none_of(cell, is_digit)) {
    return Look::word;
  }
  if (parse_number(trimmed(cell), decimal)) {
    return Look::number;
  }
  if (is_date(cell)) {
    return Look::date;
  }
  // The levels that R's cut() makes, such as (10,20], keep their square bracket and stay words.
  return is_decorated_number(cell) ? Look::decorated_number : Look::word;
}

}  // namespace

std::string not_a_number(const std::string& place, const std::string& column, std::string_view cell) {
  const std::string start = place + ": " + column + " is " + in_quotes(cell) + ", ";
  switch (look_of(cell)) {
    case Look::date:
      return start + (parse_date(trimmed(cell))
                          ? "a date among text; give the column as days, or correct its other cells"
                          : "but dates and times are read only in the form 2024-01-31 or 2024-01-31 14:30");
    case Look::number:
      return start + "but the other numbers have decimal commas; if points are right, give --decimal point";
    case Look::decorated_number:
      return start +
             "which is not a plain number; write numbers without thousands separators, currency or per cent signs, or "
             "for a decimal comma give --decimal comma";
    default:
      return start + "which is not a number; correct the cell, or write NA if it is missing";
  }
}

std::string objection_to_text(const Table::Contents& contents, std::size_t column, Ranks& ranks) {
  const Table::Column& text = contents.columns[column];
  std::vector<Look> looks(text.dictionary.size());
  std::ranges::transform(text.dictionary, looks.begin(),
                         [&](const std::string& word) { return look_of(word, contents.decimal); });
  const auto distinct_words = std::ranges::count(looks, Look::word);
  if (distinct_words == std::ssize(looks)) {
    return "";
  }

  Row row = 0;
  Row numbers = 0;
  Row words = 0;
  Row stray_row = -1;
  int stray_blame = 0;  // A sound date is named only if no other cell is to blame.
  std::int32_t stray_code = -1;
  for (std::size_t index = 0; index < contents.chunks.size(); ++index) {
    const StridedColumn cells = contents.chunks[index][column].view(true);
    for (const Row first = row; row < contents.chunk_ends[index]; ++row) {
      if (const double cell = cells[row - first]; cell >= 0) {
        const auto code = static_cast<std::int32_t>(cell);
        ++(looks[code] == Look::word ? words : numbers);
        const auto blame = [&](std::int32_t own) {
          return looks[own] == Look::number ? 0 : parse_date(text.dictionary[own]) ? 1 : 2;
        };
        if (looks[code] != Look::number && stray_blame < 2 && blame(code) > stray_blame) {
          stray_blame = blame(code);
          stray_row = row;
          stray_code = code;
        }
      }
    }
  }
  numbers = ranks.starts_of(numbers).back();
  words = ranks.starts_of(words).back();
  const bool objects = stray_row >= 0 && (numbers >= words || 2 * distinct_words < std::ssize(looks));
  return ranks.first_of(
      objects ? not_a_number(contents.place(contents.first_row + stray_row), text.name, text.dictionary[stray_code]) +
                    "; if the column holds categories, use it inside factor()"
              : "");
}

}  // namespace cumix
