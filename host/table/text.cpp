#include "host/table/text.hpp"

#include <fast_float/fast_float.h>

#include <bit>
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

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  double value = 0;
  const char* const first = text.data();
  const char* const end = first + text.size();
  const auto [stop, error] = fast_float::from_chars(first, end, value);
  if (error == std::errc::invalid_argument || stop != end || std::isnan(value)) {
    return std::nullopt;
  }
  return value;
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

std::string csv_field(std::string_view text) {
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos && trimmed(text) == text) {
    return std::string(text);
  }
  std::string field = "\"";
  for (const char c : text) {
    field.append(c == '"' ? 2 : 1, c);
  }
  return field + '"';
}

}  // namespace cumix
