#include "host/formula/coding.hpp"

#include <algorithm>
#include <utility>

#include "host/formula/limits.hpp"

namespace cumix::formula {
namespace {

bool has_levels(const Value& value) { return value.kind == Value::Kind::factor || value.kind == Value::Kind::logical; }

/// Whether term `index` without `atom` is empty or within an earlier term. If so, the model already has what the sum of
/// that atom's indicators would add, and its first level is left out (Chambers and Hastie 1992, section 2.4.1).
bool has_margin(const std::vector<Term>& terms, std::size_t index, int atom) {
  Term margin = terms[index];
  std::erase(margin, atom);
  return margin.empty() || std::any_of(terms.begin(), terms.begin() + index,
                                       [&](const Term& earlier) { return std::ranges::includes(earlier, margin); });
}

std::vector<DesignColumn> atom_columns(const std::string& name, const Value& value, bool contrasts) {
  std::vector<DesignColumn> columns;
  switch (value.kind) {
    case Value::Kind::number:
      columns.push_back({name, value.value});
      break;
    case Value::Kind::logical:
      if (!contrasts) {
        columns.push_back({name + "FALSE", binary(constant_expression(1), value.value, Op::subtract)});
      }
      columns.push_back({name + "TRUE", value.value});
      break;
    case Value::Kind::factor:
      // A lone level keeps its column, to be named as aliased.
      for (std::size_t level = contrasts && value.levels.size() > 1 ? 1 : 0; level < value.levels.size(); ++level) {
        columns.push_back({name + value.labels[level], unary(value.value, {Op::is_level, 0, value.levels[level]})});
      }
      break;
    case Value::Kind::matrix:
      for (std::size_t column = 0; column < value.columns.size(); ++column) {
        columns.push_back({name + value.labels[column], value.columns[column]});
      }
      break;
  }
  return columns;
}

/// Every product of a column of each; those of `left` vary fastest.
std::vector<DesignColumn> products(const std::vector<DesignColumn>& left, const std::vector<DesignColumn>& right) {
  std::vector<DesignColumn> columns;
  for (const DesignColumn& second : right) {
    for (const DesignColumn& first : left) {
      columns.push_back({first.name + ":" + second.name, binary(first.value, second.value, Op::multiply)});
    }
  }
  return columns;
}

/// One response column: a number as it is, and a factor as the index of its level.
DesignColumn response_column(const Evaluator& evaluator, const Node& node) {
  const Value& value = evaluator.atom(node);
  DesignColumn column{node.kind == Node::Kind::name ? node.text : deparse(node), value.value};
  if (value.kind == Value::Kind::matrix) {
    evaluator.refuse(node, column.name + " has several columns, so it cannot be a response");
  }
  const bool is_text = value.value.size() == 1 && value.value[0].op == Op::variable &&
                       evaluator.context().design.variables[value.value[0].index].text;
  if (value.kind == Value::Kind::factor && !is_text) {
    column.value = unary(unary(value.value, {Op::is_level, 0, value.levels[0]}), {Op::is_level, 0, 0});
    for (std::size_t level = 2; level < value.levels.size(); ++level) {
      const Expression reached = binary(constant_expression(value.levels[level]), value.value, Op::less_equal);
      column.value = binary(std::move(column.value), reached, Op::add);
      evaluator.limit(node, column.value);
    }
  }
  return column;
}

}  // namespace

std::vector<TermColumn> code_terms(const Evaluator& evaluator, const Expansion& expansion) {
  std::vector<TermColumn> all;
  bool has_constant = expansion.intercept;
  for (std::size_t index = 0; index < expansion.terms.size(); ++index) {
    std::vector<DesignColumn> columns;
    for (const int atom : expansion.terms[index]) {
      const Node& node = expansion.atoms[atom];
      const Value& value = evaluator.atom(node);
      bool contrasts = has_levels(value) && has_margin(expansion.terms, index, atom);
      if (has_levels(value) && !has_constant) {
        // Without an intercept, the first factor keeps all its levels.
        contrasts = false;
        has_constant = true;
      }
      std::vector<DesignColumn> own = atom_columns(deparse(node), value, contrasts);
      if (all.size() + std::max<std::size_t>(columns.size(), 1) * own.size() > max_columns) {
        const std::string levels = " (" + std::to_string(value.labels.size()) + " levels)";
        evaluator.refuse(node, "with " + deparse(node) + (value.kind == Value::Kind::factor ? levels : "") +
                                   " the formula expands to more than " + std::to_string(max_columns) + " columns");
      }
      if (!columns.empty()) {
        own = products(columns, own);
        if (own.back().value.size() > max_instructions) {
          evaluator.refuse(node, "the interaction is too long; compute it as a column of the data");
        }
      }
      columns = std::move(own);
    }
    for (DesignColumn& column : columns) {
      all.push_back({std::move(column), expansion.shared.contains(expansion.terms[index])});
    }
  }
  return all;
}

std::optional<DesignColumn> code_offset(const Evaluator& evaluator, const Expansion& expansion) {
  std::optional<DesignColumn> sum;
  for (const int atom : expansion.offsets) {
    const Node& node = expansion.atoms[atom];
    if (sum) {
      sum->name += " + " + deparse(node);
      sum->value = binary(std::move(sum->value), evaluator.number(node), Op::add);
    } else {
      sum = {deparse(node), evaluator.number(node)};
    }
  }
  return sum;
}

ResponseColumns code_response(const Evaluator& evaluator, const Node& response) {
  ResponseColumns result;
  if (response.calls("cbind")) {
    for (const Node& operand : response.operands) {
      result.values.push_back(response_column(evaluator, operand));
    }
  } else {
    result.values.push_back(response_column(evaluator, response));
    result.text = evaluator.atom(response).kind == Value::Kind::factor;
    result.levels = evaluator.atom(response).labels;
  }
  std::vector<std::string> names;
  collect_names(response, names);
  const auto first =
      std::ranges::find_if(names, [&](auto& name) { return evaluator.context().variables.contains(name); });
  if (first == names.end()) {
    evaluator.refuse(response, "the response must use a column of the data");
  }
  result.name = *first;
  return result;
}

}  // namespace cumix::formula
