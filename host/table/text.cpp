#include "host/table/text.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>

namespace cumix {
namespace {

/// The length of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t character_bytes(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t bytes = std::countl_one(lead);
  if (bytes == 0) {
    return lead == 0 ? 0 : 1;
  }
  if (bytes == 1 || bytes > 4 || bytes > text.size()) {
    return 0;
  }
  std::uint32_t point = lead & (0x7FU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) {
      return 0;
    }
    point = point << 6 | (next & 0x3F);
  }
  const std::uint32_t least = bytes == 2 ? 0x80 : bytes == 3 ? 0x800 : 0x10000;
  const bool surrogate = point >= 0xD800 && point <= 0xDFFF;
  return point >= least && point <= 0x10FFFF && !surrogate ? bytes : 0;
}

/// Takes a sign, unless that is 0, and then so many digits. Gives -1, and takes nothing, if they are not there.
int take_digits(std::string_view& text, char sign, std::size_t count) {
  const std::size_t start = sign == 0 ? 0 : 1;
  if (text.size() < start + count || (sign != 0 && text[0] != sign) ||
      text.substr(start, count).find_first_not_of("0123456789") != std::string_view::npos) {
    return -1;
  }
  int value = 0;
  for (const char digit : text.substr(start, count)) {
    value = 10 * value + digit - '0';
  }
  text.remove_prefix(start + count);
  return value;
}

/// In seconds, of what follows a date.
std::optional<double> parse_time(std::string_view text) {
  const int hours = take_digits(text, text[0] == 'T' ? 'T' : ' ', 2);
  const int minutes = take_digits(text, ':', 2);
  if (hours < 0 || hours > 24 || minutes < 0 || minutes > 59) {
    return std::nullopt;
  }
  const std::size_t zone_start = std::min(text.find_first_of("Z+-"), text.size());
  std::string_view zone = text.substr(zone_start);
  const double seconds = zone_start == 0  ? 0
                         : text[0] == ':' ? parse_number(text.substr(1, zone_start - 1)).value_or(61)
                                          : 61;
  double ahead = 0;
  if (!zone.empty() && zone != "Z") {
    const char sign = zone[0];
    const int zone_hours = take_digits(zone, sign, 2);
    const int zone_minutes = zone.empty() ? 0 : take_digits(zone, zone[0] == ':' ? ':' : 0, 2);
    ahead = sign == 'Z' || zone_hours < 0 || !zone.empty()
                ? NAN
                : (sign == '-' ? -60 : 60) * (60.0 * zone_hours + zone_minutes);
  }
  return seconds < 61 && !std::isnan(ahead) ? std::optional(3600 * hours + 60 * minutes + seconds - ahead)
                                            : std::nullopt;
}

/// Apostrophes before a formula count too, so that every text reads back as it was.
bool needs_guard(std::string_view text) {
  const std::size_t start = text.find_first_not_of("' \t\r\n");
  return start != std::string_view::npos && start + 1 < text.size() && std::string_view("=+-@").contains(text[start]) &&
         !parse_number(text.substr(start));
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t bytes = character_bytes(text);
    if (bytes == 0) {
      return false;
    }
    text.remove_prefix(bytes);
  }
  return true;
}

std::string in_quotes(std::string_view text, std::size_t most_bytes) {
  std::string shown = "'";
  while (!text.empty() && shown.size() <= most_bytes) {
    const std::size_t bytes = character_bytes(text);
    const auto lead = static_cast<unsigned char>(text[0]);
    if (bytes == 0 || lead < ' ' || lead == 0x7F) {
      constexpr std::string_view digits = "0123456789abcdef";
      shown += {'\\', 'x', digits[lead / 16], digits[lead % 16]};
      text.remove_prefix(1);
    } else {
      shown += text.substr(0, bytes);
      text.remove_prefix(bytes);
    }
  }
  return shown + (text.empty() ? "'" : "...'");
}

std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::string without_case_or_spaces(std::string_view text) {
  std::string result;
  for (std::size_t bytes = 0; !text.empty(); text.remove_prefix(bytes)) {
    bytes = std::max<std::size_t>(character_bytes(text), 1);
    std::string letter(text.substr(0, bytes));
    const bool capital =
        (letter >= "A" && letter <= "Z") || (letter >= "\u00C0" && letter <= "\u00DE" && letter != "\u00D7");
    letter.back() = static_cast<char>(letter.back() | (capital ? 0x20 : 0));
    result += letter == " " || letter == "\t" || letter == "\n" || letter == "\u00A0" ? "" : letter;
  }
  return result;
}

std::optional<double> parse_number(std::string_view text, char decimal) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  double value = 0;
  const char* const first = text.data();
  const char* const end = first + text.size();
  const auto [stop, error] = fast_float::from_chars_advanced(
      first, end, value, fast_float::parse_options(fast_float::chars_format::general, decimal));
  if (error == std::errc::invalid_argument || stop != end || std::isnan(value)) {
    return std::nullopt;
  }
  return value;
}

std::optional<bool> parse_truth(std::string_view text) {
  if (text == "TRUE" || text == "True" || text == "true") {
    return true;
  }
  return text == "FALSE" || text == "False" || text == "false" ? std::optional(false) : std::nullopt;
}

std::optional<double> parse_date(std::string_view text) {
  const int year = take_digits(text, 0, 4);
  const int month = year < 0 ? -1 : take_digits(text, '-', 2);
  const int day = month < 0 ? -1 : take_digits(text, '-', 2);
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (day < 0 || !date.ok()) {
    return std::nullopt;
  }
  const auto days = static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
  return text.empty() ? days : parse_time(text).transform([&](double seconds) { return days + seconds / 86'400; });
}

std::int32_t Dictionary::code(std::string_view word) {
  if (const auto found = codes_.find(word); found != codes_.end()) {
    return found->second;
  }
  return codes_.emplace(word, static_cast<std::int32_t>(codes_.size())).first->second;
}

std::vector<std::string> Dictionary::take() {
  std::vector<std::string> words(codes_.size());
  while (!codes_.empty()) {
    auto entry = codes_.extract(codes_.begin());
    words[entry.mapped()] = std::move(entry.key());
  }
  return words;
}

std::string_view unguarded(std::string_view cell) {
  return cell.starts_with('\'') && needs_guard(cell) ? cell.substr(1) : cell;
}

std::string csv_field(std::string_view plain) {
  std::string text = (needs_guard(plain) ? "'" : "") + std::string(plain);
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos && trimmed(text) == text) {
    return text;
  }
  std::string field = "\"";
  for (const char c : text) {
    field.append(c == '"' ? 2 : 1, c);
  }
  return field + '"';
}

}  // namespace cumix
