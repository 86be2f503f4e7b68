#include <array>
#include <charconv>
#include <cmath>
#include <string_view>

#include "host/formula/lexer.hpp"
#include "host/formula/syntax.hpp"

namespace cumix::formula {
namespace {

std::string enclosed(const std::string& text, char quote) {
  std::string result(1, quote);
  for (const char c : text) {
    if (c == quote || c == '\\') {
      result += '\\';
    }
    result += c;
  }
  return result + quote;
}

std::string digits(double value, std::chars_format format, int precision) {
  std::array<char, 400> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, format, precision).ptr};
}

}  // namespace

std::string number_label(double value) {
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "NaN" : value > 0 ? "Inf" : "-Inf";
  }
  const std::string full = digits(std::abs(value), std::chars_format::scientific, 14);
  const std::size_t letter = full.find('e');
  const int decimals = static_cast<int>(full.find_last_not_of('0', letter - 1)) - 1;
  const int exponent = std::stoi(full.substr(letter + 1));
  std::string scientific = digits(value, std::chars_format::scientific, decimals);
  std::string fixed = digits(value, std::chars_format::fixed, decimals > exponent ? decimals - exponent : 0);
  return fixed.size() <= scientific.size() ? std::move(fixed) : std::move(scientific);
}

std::string deparse(const Node& node) {
  std::string text;
  switch (node.kind) {
    case Node::Kind::number:
      return number_label(node.number);
    case Node::Kind::logical:
    case Node::Kind::dot:
      return node.text;
    case Node::Kind::string:
      return enclosed(node.text, '"');
    case Node::Kind::name:
      return is_plain_name(node.text) ? node.text : enclosed(node.text, '`');
    case Node::Kind::group:
      return "(" + deparse(node.operands[0]) + ")";
    case Node::Kind::prefix:
      return node.text + deparse(node.operands[0]);
    case Node::Kind::call:
      for (std::size_t i = 0; i < node.operands.size(); ++i) {
        text += i == 0 ? "" : ", ";
        text += node.labels[i].empty() ? "" : node.labels[i] + " = ";
        text += deparse(node.operands[i]);
      }
      return node.text + "(" + text + ")";
    case Node::Kind::chain:
      for (std::size_t i = 0; i < node.operands.size(); ++i) {
        const std::string& sign = node.labels[i];
        text += sign.empty() || sign == "/" || sign == "^" || sign == ":" ? sign : " " + sign + " ";
        text += deparse(node.operands[i]);
      }
      break;
  }
  return text;
}

bool collect_names(const Node& node, std::vector<std::string>& names) {
  bool dot = node.kind == Node::Kind::dot;
  if (node.kind == Node::Kind::name) {
    names.push_back(node.text);
  }
  for (const Node& operand : node.operands) {
    dot = collect_names(operand, names) || dot;
  }
  return dot;
}

}  // namespace cumix::formula
