#include "host/formula/evaluator.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "cumix/error.hpp"
#include "host/formula/design_check.hpp"
#include "host/formula/functions.hpp"
#include "host/formula/learnt.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/table_view.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"

namespace cumix::formula {
namespace {

Expression complement(const Expression& truth) { return binary(constant_expression(1), truth, Op::subtract); }

/// `left op right` for an operator that gives 0 or 1. It would hide an operand that is undefined, as in log(x) > 0, so
/// 0 times each computed operand is added.
Expression truth(const Expression& left, const Expression& right, Op op) {
  Expression result = binary(left, right, op);
  for (const Expression* operand : {&left, &right}) {
    const auto may_be_undefined = [](const Instruction& step) {
      return step.op == Op::log || step.op == Op::sqrt || step.op == Op::divide || step.op == Op::power;
    };
    if (std::ranges::any_of(*operand, may_be_undefined)) {
      result = binary(std::move(result), binary(*operand, constant_expression(0), Op::multiply), Op::add);
    }
  }
  return result;
}

/// 1 or 0, if the factor's labels only spell true and false.
std::optional<Expression> as_logical(const Value& factor) {
  Expression result = constant_expression(0);
  for (std::size_t level = 0; level < factor.levels.size(); ++level) {
    const std::string& label = factor.labels[level];
    if (label == "TRUE" || label == "True" || label == "true") {
      result = binary(unary(factor.value, {Op::is_level, 0, factor.levels[level]}), result, Op::add);
    } else if (label != "FALSE" && label != "False" && label != "false") {
      return std::nullopt;
    }
  }
  return result;
}

}  // namespace

const Value& Evaluator::atom(const Node& node) const {
  std::string key = deparse(node);
  const auto found = context_->atoms.find(key);
  return found != context_->atoms.end() ? found->second
                                        : context_->atoms.emplace(std::move(key), evaluate(node)).first->second;
}

void Evaluator::limit(const Node& node, const Expression& expression) const {
  if (expression.size() > max_instructions || stack_depth(expression) > max_stack_depth - 4) {
    refuse(node, "the expression is too long or too deeply nested; compute it as a column of the data");
  }
}

Value Evaluator::evaluate(const Node& node) const {
  Value result;
  switch (node.kind) {
    case Node::Kind::number:
      return {Value::Kind::number, constant_expression(node.number)};
    case Node::Kind::logical:
      return {Value::Kind::logical, constant_expression(node.number)};
    case Node::Kind::string:
      refuse(node, "text in quotes can only be compared with a factor; put a column's name in `back quotes`");
    case Node::Kind::dot:
      refuse(node, "'.' stands for terms, so it cannot be a response or stand inside a function");
    case Node::Kind::name:
      return name(node, false);
    case Node::Kind::group:
      return evaluate(node.operands[0]);
    case Node::Kind::prefix:
      result.value = number(node.operands[0]);
      if (node.text == "!") {
        result = {Value::Kind::logical, truth(result.value, constant_expression(0), Op::equal)};
      } else if (node.text == "-") {
        result.value.push_back({Op::negate});
      }
      break;
    case Node::Kind::call:
      result = call_function(*this, node);
      break;
    case Node::Kind::chain:
      result = chain(node);
      break;
  }
  if (result.kind != Value::Kind::matrix) {
    limit(node, result.value);
  }
  return result;
}

Value Evaluator::labels(const Node& node) const {
  return node.kind == Node::Kind::name ? name(node, true) : evaluate(node);
}

Value Evaluator::name(const Node& node, bool as_labels) const {
  const auto found = context_->variables.find(node.text);
  if (found == context_->variables.end() && node.text == "pi") {
    return {Value::Kind::number, constant_expression(std::numbers::pi)};
  }
  if (found == context_->variables.end()) {
    refuse(node, context_->table.origin() + " has no column " + in_quotes(node.text));
  }
  const Table::Column& column = context_->table.columns()[context_->table.index_of(node.text)];
  if (!column.objection.empty() && !(as_labels && column.text)) {
    throw InputError(column.objection);
  }
  const Variable& variable = context_->design.variables[found->second];
  Value result{variable.coded() ? Value::Kind::factor : Value::Kind::number, variable_expression(found->second)};
  result.labels = variable.text ? variable.levels : level_labels(variable.numbers);
  result.levels.resize(result.labels.size());
  std::iota(result.levels.begin(), result.levels.end(), 0);
  return result;
}

Expression Evaluator::number(const Node& node) const {
  Value result = evaluate(node);
  if (result.kind == Value::Kind::factor) {
    if (std::optional<Expression> truth_value = as_logical(result)) {
      return std::move(*truth_value);
    }
    refuse(node, deparse(node) + " has labels such as " + in_quotes(result.labels[0]) + ", but a number is needed");
  }
  if (result.kind == Value::Kind::matrix) {
    refuse(node, deparse(node) + " has several columns, but one number is needed");
  }
  return std::move(result.value);
}

Expression Evaluator::finite_number(const Node& node) const {
  DesignColumn column{deparse(node), number(node)};
  require_finite(context_->scanner, context_->table, context_->design.variables, {&column, 1});
  return std::move(column.value);
}

double Evaluator::constant(const Node& node) const {
  if (node.kind == Node::Kind::name && (node.text == "T" || node.text == "F")) {
    return node.text == "T" ? 1 : 0;
  }
  const Expression value = number(node);
  if (std::ranges::count(value, Op::variable, &Instruction::op) > 0) {
    refuse(node, "this argument must be a constant, not a column");
  }
  const double none = 0;
  const double result = evaluate_row(value, &none);
  if (!std::isfinite(result)) {
    refuse(node, "this argument must be finite");
  }
  return result;
}

Expression Evaluator::has_label(const Node& factor, const Node& label) const {
  Value result = labels(factor);
  if (result.kind != Value::Kind::factor) {
    refuse(label, deparse(factor) + " is a number, so it cannot be compared with text");
  }
  const auto found = std::ranges::find(result.labels, are_truths(result.labels) ? truth_level(label.text) : label.text);
  if (found == result.labels.end()) {
    refuse(label, deparse(factor) + " is " + in_quotes(label.text) + " in no fitted row" +
                      did_you_mean(label.text, result.labels));
  }
  return unary(std::move(result.value), {Op::is_level, 0, result.levels[found - result.labels.begin()]});
}

Expression Evaluator::compare(const Node& left, const std::string& sign, const Node& right) const {
  if (sign == "!=") {
    return complement(compare(left, "==", right));
  }
  if (sign == "==" && left.kind == Node::Kind::string) {
    return has_label(right, left);
  }
  if (sign == "==" && right.kind == Node::Kind::string) {
    return has_label(left, right);
  }
  const Expression first = number(left);
  const Expression second = number(right);
  const Op op = sign == "==" ? Op::equal : sign.size() == 1 ? Op::less : Op::less_equal;
  return sign[0] == '>' ? truth(second, first, op) : truth(first, second, op);
}

Value Evaluator::chain(const Node& node) const {
  if (node.text == ":") {
    refuse(node, "':' joins terms, so it cannot stand inside a function; multiply with '*'");
  }
  if (node.text == "%in%") {
    if (node.operands.size() > 2 || !node.operands[1].calls("c")) {
      refuse(node, "inside a function, '%in%' needs a list on its right, as in g %in% c(\"a\", \"b\")");
    }
    Expression any = constant_expression(0);
    for (const Node& member : node.operands[1].operands) {
      any = truth(any, compare(node.operands[0], "==", member), Op::either);
      limit(node, any);
    }
    return {Value::Kind::logical, std::move(any)};
  }
  if (node.text.find_first_of("<>=!") == 0) {
    return {Value::Kind::logical, compare(node.operands[0], node.text, node.operands[1])};
  }
  const bool logical = node.text == "&" || node.text == "|";
  Expression result = number(node.operands[0]);
  for (std::size_t i = 1; i < node.operands.size(); ++i) {
    const Expression right = number(node.operands[i]);
    if (logical) {
      result = truth(result, right, node.text == "&" ? Op::both : Op::either);
    } else {
      constexpr std::array ops = {Op::add, Op::subtract, Op::multiply, Op::divide, Op::power};
      result = binary(std::move(result), right, ops[std::string_view("+-*/^").find(node.labels[i])]);
    }
    limit(node, result);
  }
  return {logical ? Value::Kind::logical : Value::Kind::number, std::move(result)};
}

}  // namespace cumix::formula
