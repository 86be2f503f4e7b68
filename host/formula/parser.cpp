#include <algorithm>
#include <cstdint>
#include <utility>

#include "cumix/error.hpp"
#include "host/formula/functions.hpp"
#include "host/formula/lexer.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/syntax.hpp"
#include "host/table/text.hpp"

namespace cumix::formula {
namespace {

/// R's precedences, loosest first.
enum Level : std::uint8_t { either, both, negation, comparison, sum, product, within, interaction, sign, power };

/// The level of a token as an operator between two operands, or -1.
int infix_level(const Token& token) {
  static constexpr std::pair<std::string_view, Level> levels[] = {
      {"|", either},      {"&", both},        {"<", comparison},  {">", comparison},  {"<=", comparison},
      {">=", comparison}, {"==", comparison}, {"!=", comparison}, {"+", sum},         {"-", sum},
      {"*", product},     {"/", product},     {"%in%", within},   {":", interaction}, {"^", power}};
  const auto* found = std::ranges::find_if(levels, [&](const auto& entry) { return token.is(entry.first); });
  return found == std::end(levels) ? -1 : found->second;
}

class Parser {
 public:
  Parser(const Formula& formula, std::size_t start, std::span<const std::string> networks)
      : formula_(&formula), networks_(networks), tokens_(tokenise(formula, start)) {}

  [[nodiscard]] const Token& next() const { return tokens_[at_]; }

  /// An expression whose operators bind at least as tightly as `least`.
  Node expression(int least = either) {
    if (++depth_ > 4 * max_nesting) {
      refuse_nesting();
    }
    Node node = operand();
    for (int level = infix_level(next()); level >= least; level = infix_level(next())) {
      Node chain{Node::Kind::chain, next().text, 0, next().position, {}, {""}};
      chain.operands.push_back(std::move(node));
      while (infix_level(next()) == level) {
        if (level == comparison && chain.operands.size() == 2) {
          formula_->refuse(next().position, "comparisons cannot be chained; join them with &");
        }
        chain.labels.push_back(tokens_[at_++].text);
        chain.operands.push_back(expression(level == power ? power : level + 1));
      }
      node = std::move(chain);
    }
    --depth_;
    return node;
  }

  bool accept(std::string_view symbol) {
    const bool found = next().is(symbol);
    at_ += found ? 1 : 0;
    return found;
  }

  [[noreturn]] void refuse_next(const std::string& expected) const {
    if (next().kind == Token::Kind::end) {
      formula_->refuse(next().position, "expected " + expected + ", but the formula ends");
    }
    const bool split_name = at_ > 0 && tokens_[at_ - 1].kind == Token::Kind::name && next().kind != Token::Kind::symbol;
    formula_->refuse(next().position, "expected " + expected + ", but found " + in_quotes(next().text) +
                                          (split_name ? "; put a name with spaces in `back quotes`" : ""));
  }

 private:
  [[noreturn]] void refuse_nesting() const {
    formula_->refuse(next().position, "the formula is nested more than " + std::to_string(max_nesting) + " deep");
  }

  Node operand() {
    const Token& token = next();
    Node node{Node::Kind::name, token.text, token.number, token.position};
    if (accept("-") || accept("+") || accept("!")) {
      node.kind = Node::Kind::prefix;
      node.operands.push_back(expression(token.text == "!" ? negation : sign));
      return node;
    }
    if (accept("(")) {
      node.kind = Node::Kind::group;
      node.operands.push_back(enclosed());
      if (!accept(")")) {
        refuse_next("an operator or ')'");
      }
      return node;
    }
    if (token.kind == Token::Kind::symbol || token.kind == Token::Kind::end) {
      refuse_next("a name, a number or '('");
    }
    ++at_;
    if (token.kind == Token::Kind::number || token.kind == Token::Kind::string) {
      node.kind = token.kind == Token::Kind::number ? Node::Kind::number : Node::Kind::string;
    } else if (accept("(")) {
      node.kind = Node::Kind::call;
      if (const auto network = std::ranges::find(networks_, node.text); network != networks_.end()) {
        node.network = static_cast<int>(network - networks_.begin());
      } else {
        require_known_function(*formula_, node, networks_);
      }
      read_arguments(node);
    } else if (token.kind == Token::Kind::name && token.text == ".") {
      node.kind = Node::Kind::dot;
    } else if (token.kind == Token::Kind::name && (token.text == "TRUE" || token.text == "FALSE")) {
      node.kind = Node::Kind::logical;
      node.number = token.text == "TRUE" ? 1 : 0;
    }
    return node;
  }

  Node enclosed() {
    if (++brackets_ > max_nesting) {
      refuse_nesting();
    }
    Node node = expression();
    --brackets_;
    return node;
  }

  void read_arguments(Node& call) {
    do {
      const bool named = next().kind == Token::Kind::name && tokens_[at_ + 1].is("=");
      call.labels.push_back(named ? next().text : "");
      at_ += named ? 2 : 0;
      call.operands.push_back(enclosed());
    } while (accept(","));
    if (!accept(")")) {
      refuse_next("an operator, ',' or ')'");
    }
  }

  const Formula* formula_;
  std::span<const std::string> networks_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  int depth_ = 0;  ///< Of the recursion, which runs of signs and powers deepen without any bracket.
  int brackets_ = 0;
};

}  // namespace

void Formula::refuse(std::size_t position, const std::string& cause) const {
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  const auto characters = std::count_if(text.begin(), text.begin() + position, starts_character);
  throw InputError("formula " + in_quotes(text, 300) + ", character " + std::to_string(characters + 1) + ": " + cause);
}

Formula parse(const std::string& text, bool with_response, std::span<const std::string> networks) {
  Formula formula{text};
  if (text.size() > max_formula_bytes) {
    formula.refuse(0, "the formula is longer than " + std::to_string(max_formula_bytes) + " bytes");
  }
  if (!is_utf8(text)) {
    formula.refuse(0, "the formula is not UTF-8 text");
  }
  const std::size_t tilde = text.find('~');
  if (tilde == std::string::npos) {
    formula.refuse(0, with_response ? "there is no '~'; write the response, then '~', then the terms, as in 'y ~ x'"
                                    : "there is no '~'; write it before the terms, as in '~ x'");
  }
  Parser parser(formula, with_response ? 0 : tilde, networks);
  if (with_response) {
    if (parser.next().is("~")) {
      formula.refuse(tilde, "there is no response before the '~'");
    }
    formula.response = parser.expression();
  }
  if (!parser.accept("~")) {
    parser.refuse_next("an operator or '~'");
  }
  formula.terms = parser.expression();
  if (parser.next().kind != Token::Kind::end) {
    parser.refuse_next("an operator such as '+'");
  }
  return formula;
}

}  // namespace cumix::formula
