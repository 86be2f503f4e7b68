#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cumix {

bool is_utf8(std::string_view text);

/// Text from a file or a formula as a message shows it: in single quotes, on one line, and cut short if it is long.
std::string in_quotes(std::string_view text, std::size_t most_bytes = 60);

/// Without spaces and tabs at its ends.
std::string_view trimmed(std::string_view text);

/// Without spaces, and with the capitals of ASCII and Latin-1 as small letters.
std::string without_case_or_spaces(std::string_view text);

/// The number that is all of `text`. Infinities are numbers; NaN is not.
std::optional<double> parse_number(std::string_view text, char decimal = '.');

/// For `TRUE`, `True` and `true`, and likewise for false.
std::optional<bool> parse_truth(std::string_view text);

/// The days since 1970 of an ISO date, such as 2024-01-31, which may have a time and then a zone.
std::optional<double> parse_date(std::string_view text);

/// Text as one field of a comma-separated line: in quotes if it would not be read back without them, and after an
/// apostrophe if a spreadsheet would take it for a formula.
std::string csv_field(std::string_view plain);

/// Without that apostrophe.
std::string_view unguarded(std::string_view cell);

/// Numbers words in the order in which they first come.
class Dictionary {
 public:
  std::int32_t code(std::string_view word);

  /// The words by code. Leaves the dictionary empty.
  std::vector<std::string> take();

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, std::int32_t, Hash, std::equal_to<>> codes_;
};

}  // namespace cumix
