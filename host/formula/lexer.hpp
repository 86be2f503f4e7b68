#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/formula/syntax.hpp"

namespace cumix::formula {

struct Token {
  enum class Kind : std::uint8_t { number, string, name, quoted_name, symbol, end };

  Kind kind = Kind::end;
  std::string text;
  std::size_t position = 0;
  double number = 0;

  [[nodiscard]] bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
};

/// The tokens of the formula's text from byte `start`; the last is the end.
std::vector<Token> tokenise(const Formula& formula, std::size_t start);

/// Whether R takes a name without back quotes.
bool is_plain_name(std::string_view name);

}  // namespace cumix::formula
