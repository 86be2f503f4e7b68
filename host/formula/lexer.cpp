#include "host/formula/lexer.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/table/text.hpp"

namespace cumix::formula {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0; }
bool continues_name(char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '_'; }

bool starts_number(std::string_view text) {
  return is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]));
}

// Each reader takes one token off the front of `rest`.

void read_number(const Formula& formula, std::string_view& rest, Token& token) {
  std::size_t length = 1;
  const auto is_exponent_sign = [&](std::size_t at) {
    return (rest[at] == '+' || rest[at] == '-') && (rest[at - 1] == 'e' || rest[at - 1] == 'E');
  };
  while (length < rest.size() && (continues_name(rest[length]) || is_exponent_sign(length))) {
    ++length;
  }
  token.kind = Token::Kind::number;
  token.text = rest.substr(0, length);
  token.number = parse_number(rest.substr(0, token.text.ends_with('L') ? length - 1 : length)).value_or(NAN);
  if (!std::isfinite(token.number)) {
    formula.refuse(token.position, in_quotes(token.text) +
                                       " is not a finite number; put a name that starts with a digit in `back quotes`");
  }
  rest.remove_prefix(length);
}

void read_quoted(const Formula& formula, std::string_view& rest, Token& token) {
  const char quote = rest[0];
  std::size_t at = 1;
  for (; at < rest.size() && rest[at] != quote; ++at) {
    if (rest[at] == '\\' && at + 1 < rest.size() && (rest[at + 1] == quote || rest[at + 1] == '\\')) {
      ++at;
    }
    token.text += rest[at];
  }
  if (at == rest.size()) {
    formula.refuse(token.position, std::string("this ") + quote + " is never closed");
  }
  token.kind = quote == '`' ? Token::Kind::quoted_name : Token::Kind::string;
  rest.remove_prefix(at + 1);
}

void read_symbol(const Formula& formula, std::string_view& rest, Token& token) {
  static constexpr std::array<std::string_view, 22> symbols = {"%in%", "**", "<=", ">=", "==", "!=", "+", "-",
                                                               "*",    "/",  "^",  ":",  "<",  ">",  "!", "&",
                                                               "|",    "(",  ")",  ",",  "=",  "~"};
  const auto* found = std::ranges::find_if(symbols, [&](std::string_view symbol) { return rest.starts_with(symbol); });
  if (found == symbols.end()) {
    formula.refuse(token.position,
                   in_quotes(rest.substr(0, 1)) + " has no meaning here; put a name that holds it in `back quotes`");
  }
  token.kind = Token::Kind::symbol;
  token.text = *found == "**" ? "^" : *found;
  rest.remove_prefix(found->size());
}

}  // namespace

std::vector<Token> tokenise(const Formula& formula, std::size_t start) {
  std::vector<Token> tokens;
  std::string_view rest = std::string_view(formula.text).substr(start);
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    Token& token = tokens.emplace_back();
    token.position = formula.text.size() - rest.size();
    if (rest.empty()) {
      return tokens;
    }
    if (starts_number(rest)) {
      read_number(formula, rest, token);
    } else if (continues_name(rest[0])) {
      token.kind = Token::Kind::name;
      token.text.assign(rest.begin(), std::ranges::find_if_not(rest, continues_name));
      rest.remove_prefix(token.text.size());
    } else if (rest[0] == '`' || rest[0] == '"' || rest[0] == '\'') {
      read_quoted(formula, rest, token);
    } else {
      read_symbol(formula, rest, token);
    }
  }
}

bool is_plain_name(std::string_view name) {
  static constexpr std::array<std::string_view, 15> reserved = {"if",    "else", "repeat", "while", "function",
                                                                "for",   "in",   "next",   "break", "TRUE",
                                                                "FALSE", "NULL", "Inf",    "NaN",   "NA"};
  return !name.empty() && !starts_number(name) && name[0] != '_' && std::ranges::all_of(name, continues_name) &&
         std::ranges::find(reserved, name) == reserved.end();
}

}  // namespace cumix::formula
