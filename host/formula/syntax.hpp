#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cumix::formula {

/// A part of a formula as it was written.
struct Node {
  enum class Kind : std::uint8_t {
    number,
    logical,  ///< TRUE or FALSE; `number` is 1 or 0.
    string,
    name,
    dot,
    call,    ///< Of the function `text`.
    group,   ///< In parentheses.
    prefix,  ///< The operator `text` and its operand.
    chain,   ///< Two or more operands between operators of one precedence, so that a long sum is not a deep tree.
  };

  Kind kind = Kind::number;
  std::string text;
  double number = 0;
  std::size_t position = 0;  ///< In bytes from the start of the formula.
  std::vector<Node> operands;
  /// For each operand of a call, the argument's name; of a chain, the operator before it. Empty if there is none.
  std::vector<std::string> labels;
  int network = -1;  ///< If it is a call of one: its place among those that are defined.

  [[nodiscard]] bool calls(const char* function) const { return kind == Kind::call && text == function; }
  [[nodiscard]] bool is_smooth() const { return calls("s") || calls("te") || calls("ti"); }
  /// Whether it puts a penalty on the terms inside it.
  [[nodiscard]] bool shrinks() const { return calls("lasso") || calls("group_lasso") || calls("ridge"); }
};

struct Formula {
  std::string text;
  std::optional<Node> response;
  Node terms;

  /// Throws an InputError that shows the formula and the place in it.
  [[noreturn]] void refuse(std::size_t position, const std::string& cause) const;
};

/// Parses `response ~ terms`. Without `with_response`, whatever stands left of the `~` is passed over. Throws
/// InputError for bad syntax and unknown functions.
Formula parse(const std::string& text, bool with_response, std::span<const std::string> networks = {});

/// The node as R prints it, which is how terms are named.
std::string deparse(const Node& node);

/// As R prints a number: 15 significant digits at most, in the shorter of fixed and scientific notation.
std::string number_label(double value);

/// Appends the names in `node` to `names`, in order and with repeats. Returns whether it has a `.`.
bool collect_names(const Node& node, std::vector<std::string>& names);

}  // namespace cumix::formula
