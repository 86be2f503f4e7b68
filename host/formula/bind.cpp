#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "cumix/error.hpp"
#include "host/formula/compile.hpp"
#include "host/formula/syntax.hpp"
#include "host/formula/table_view.hpp"
#include "host/table/objection.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"

namespace cumix {
namespace {

std::vector<std::size_t> variables_read(std::span<const Expression> expressions) {
  std::set<std::size_t> variables;
  for (const Expression& expression : expressions) {
    for (const Instruction& step : expression) {
      if (step.op == Op::variable) {
        variables.insert(step.index);
      }
    }
  }
  return {variables.begin(), variables.end()};
}

/// The levels of a text variable that spell a number or a truth value, by that number; none if two spell the same. In
/// memory, such categories are often given as plain numbers.
std::map<double, int> spelt_numbers(const Variable& variable) {
  std::map<double, int> spelt;
  for (int index = 0; index < variable.levels.size(); ++index) {
    const std::string& level = variable.levels[index];
    const std::optional<bool> truth = parse_truth(level);
    const std::optional<double> number = truth ? *truth : parse_number(level);
    if (number && std::fabs(*number) < 0x1p53 && !spelt.emplace(*number, index).second) {
      return {};
    }
  }
  return spelt;
}

/// Refuses text for numbers, and numbers for text that spells none. A column with nothing in it will do for either.
void require_same_kind(const Variable& variable, const Table& table, std::size_t index, int threads) {
  const Table::Column& column = table.columns()[index];
  if (!column.text && !column.objection.empty()) {
    throw InputError(column.objection);
  }
  if (column.text == variable.text || !spelt_numbers(variable).empty() ||
      (column.text && !variable.coded() && formula::are_truths(column.dictionary))) {
    return;
  }
  const Scanner filled(table, formula::all_present({&index, 1}), threads);
  const Expression cell = variable_expression(index);
  const auto word =
      std::ranges::find_if(column.dictionary, [](const std::string& text) { return !parse_number(text); });
  if (word != column.dictionary.end()) {
    const Expression is_word = unary(cell, {Op::is_level, 0, static_cast<double>(word - column.dictionary.begin())});
    if (const auto offence = filled.first_failing(unary(is_word, {Op::is_level, 0, 0}), cell)) {
      throw InputError(not_a_number(table.place(offence->row), variable.name, *word));
    }
  }
  if (const auto first = filled.first_failing(constant_expression(0), cell)) {
    throw InputError(table.place(first->row) + ": " + variable.name +
                     (variable.text ? " is the number " + formula::number_label(first->value) + ", but it was text"
                                    : " is text, but it was a number") +
                     " when the model was fitted");
  }
}

InputError unseen_level(const std::string& place, const std::string& name, const std::string& level,
                        const std::string& advice) {
  return InputError{place + ": " + name + " is " + level + ", a level that the model was not fitted to" + advice};
}

void require_known_levels(const Scanner& scanner, const Table& table, const Variable& variable, std::size_t index) {
  const Expression cell = variable_expression(index);
  const auto levels = static_cast<double>(variable.levels.size() + variable.numbers.size());
  if (const auto offence = scanner.first_failing(binary(cell, constant_expression(levels), Op::less), cell)) {
    if (!table.columns()[table.index_of(variable.name)].text) {
      const double number = formula::cell(table, table.index_of(variable.name), offence->row);
      throw unseen_level(table.place(offence->row), variable.name, formula::number_label(number), "");
    }
    const auto code = static_cast<std::size_t>(offence->value - levels);
    const std::string& word = table.columns()[table.index_of(variable.name)].dictionary[code];
    throw unseen_level(table.place(offence->row), variable.name, in_quotes(word), did_you_mean(word, variable.levels));
  }
}

bool tests_levels_of(const Expression& expression, const Expression& factor) {
  const auto matches = [](const Instruction& step, const Instruction& wanted) {
    return step == wanted || (step.op == Op::is_level && wanted.op == Op::is_level);
  };
  const Expression test = unary(factor, {Op::is_level});
  return std::search(expression.begin(), expression.end(), test.begin(), test.end(), matches) != expression.end();
}

void require_known_numbers(const Scanner& scanner, const Table& table, const NumericFactor& factor) {
  Expression known = constant_expression(0);
  for (const double level : factor.levels) {
    known = binary(std::move(known), unary(factor.value, {Op::is_level, 0, level}), Op::add);
  }
  if (const auto offence = scanner.first_failing(known, factor.value)) {
    throw unseen_level(table.place(offence->row), factor.name, formula::number_label(offence->value), "");
  }
}

/// What the design calls an expression.
std::string name_of(const Design& design, const Expression& value) {
  std::vector<std::span<const DesignColumn>> lists = {design.columns};
  for (const ResponseColumns& response : design.responses) {
    lists.emplace_back(response.values);
  }
  for (const std::span<const DesignColumn> list : lists) {
    if (const auto found = std::ranges::find(list, value, &DesignColumn::value); found != list.end()) {
      return found->name;
    }
  }
  // A caller may have added steps to a column, such as centring.
  for (const std::span<const DesignColumn> list : lists) {
    for (const DesignColumn& column : list) {
      if (column.value.size() + 1 == value.size() &&
          std::equal(column.value.begin(), column.value.end(), value.begin())) {
        return column.name;
      }
    }
  }
  return value.size() == 1 && value[0].op == Op::variable ? design.variables[value[0].index].name : "a term";
}

}  // namespace

BoundRows bind_design(const Design& design, std::span<const Expression> needed, const Table& table, int threads) {
  const std::vector<std::size_t> read = variables_read(needed);
  std::vector<std::optional<std::size_t>> columns(design.variables.size());
  for (const std::size_t index : read) {
    const std::size_t column = table.index_of(design.variables[index].name);
    require_same_kind(design.variables[index], table, column, threads);
    columns[index] = column;
  }
  auto view = std::make_unique<formula::TableView>(table, columns);
  BoundRows result{nullptr, formula::all_present(read)};
  result.rows = formula::count_kept(*view, table.rows(), result.keep, threads);
  const Scanner scanner(*view, result.keep, threads);
  for (const std::size_t index : read) {
    const Variable& variable = design.variables[index];
    const bool text = table.columns()[columns[index].value()].text;
    const std::map<double, int> spelt = text ? std::map<double, int>() : spelt_numbers(variable);
    if (text && !variable.coded() && formula::are_truths(table.columns()[columns[index].value()].dictionary)) {
      view->recode(index, std::vector<std::string>{"FALSE", "TRUE"});
    } else if (text) {
      view->recode(index, variable.levels);
    } else if (spelt.empty()) {
      view->recode(index, variable.numbers);
    } else {
      view->recode(index, spelt, static_cast<int>(variable.levels.size()));
    }
    if (((text && variable.text) || !spelt.empty() || !variable.numbers.empty()) && !variable.open) {
      require_known_levels(scanner, table, variable, index);
    }
  }
  for (const NumericFactor& factor : design.numeric_factors) {
    if (std::ranges::any_of(needed, [&](const Expression& value) { return tests_levels_of(value, factor.value); })) {
      require_known_numbers(scanner, table, factor);
    }
  }
  if (const auto offence = scanner.first_non_finite(needed)) {
    const Expression& value = needed[offence->expression];
    formula::refuse_non_finite(table, design.variables, {name_of(design, value), value}, *offence);
  }
  result.source = std::move(view);
  return result;
}

}  // namespace cumix
