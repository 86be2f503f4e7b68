#include "host/formula/frame.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include <ranges>
#include "cumix/error.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/syntax.hpp"
#include "host/formula/table_view.hpp"
#include "host/table/text.hpp"

namespace cumix::formula {
namespace {

void apply_weights(const Table& table, const RowSource& source, DesignColumn weight, int threads,
                   CompiledDesign& result) {
  const Table::Column& column = table.columns()[table.index_of(weight.name)];
  if (!column.objection.empty()) {
    throw InputError(column.objection);
  }
  if (column.text) {
    throw InputError("the weights, column " + in_quotes(weight.name) + " of " + table.origin() +
                     ", are text but must be numbers");
  }
  const Expression zero = constant_expression(0);
  const Expression largest = constant_expression(std::numeric_limits<double>::max());
  const Expression valid =
      binary(binary(zero, weight.value, Op::less_equal), binary(weight.value, largest, Op::less_equal), Op::both);
  if (const auto offence = Scanner(source, result.keep, threads).first_failing(valid, weight.value)) {
    throw InputError(table.place(offence->row) + ": the weight " + weight.name + " is " + number_label(offence->value) +
                     ", but weights must be finite and 0 or more");
  }
  result.zero_weight_rows = Scanner(source, binary(weight.value, zero, Op::equal), threads).count();
  result.keep = binary(std::move(result.keep), binary(zero, weight.value, Op::less), Op::both);
  result.design.weight = std::move(weight);
}

[[noreturn]] void refuse_no_rows(const Table& table, const RowSource& source, const CompiledDesign& result,
                                 int threads) {
  if (table.rows() == 0) {
    throw InputError(table.origin() + " has no rows");
  }
  const std::string start = table.origin() + " has no rows left to fit: ";
  for (std::size_t variable = 0; variable < result.design.variables.size(); ++variable) {
    if (Scanner(source, all_present({&variable, 1}), threads).count() == 0) {
      throw InputError(start + result.design.variables[variable].name + " is missing in every row");
    }
  }
  throw InputError(start + std::to_string(result.dropped_rows) + " have a missing value in a used column" +
                   (result.design.weight ? " and " + std::to_string(result.zero_weight_rows) + " have weight 0" : ""));
}

/// The distinct values of a number, or none if there are no more than `few`.
std::vector<double> many_levels(const Scanner& scanner, const Table& table, const Design& design, std::size_t index,
                                std::size_t few) {
  const DesignColumn column{design.variables[index].name, variable_expression(index)};
  require_finite(scanner, table, design.variables, {&column, 1});
  const std::vector<double> levels = scanner.distinct(column.value, max_levels);
  if (levels.size() > max_levels) {
    throw InputError(column.name + " has more than " + std::to_string(max_levels) + " levels");
  }
  return levels.size() > few ? levels : std::vector<double>();
}

}  // namespace

CompiledDesign select_rows(const Table& table, std::span<const std::string> names,
                           const std::map<std::string, Use>& uses, const DesignRequest& request, int threads) {
  CompiledDesign result;
  std::vector<std::optional<std::size_t>> columns;
  for (const std::string& name : names) {
    const Table::Column& column = table.columns()[columns.emplace_back(table.index_of(name)).value()];
    if (!column.text && !column.objection.empty()) {
      throw InputError(column.objection);
    }
    result.design.variables.push_back({name, column.text});
  }
  if (!request.group.empty()) {
    columns.emplace_back(table.index_of(request.group));
  }
  auto view = std::make_unique<TableView>(table, columns);
  std::vector<std::size_t> all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  const auto variables = all | std::views::transform(variable_expression) | std::ranges::to<std::vector>();
  result.finite = table.rows() > 0 && !Scanner(*view, constant_expression(1), threads).first_non_finite(variables);
  result.keep = result.finite ? constant_expression(1) : all_present(all);
  if (const std::string& weights = request.weights; !weights.empty()) {
    const Expression weight = variable_expression(std::ranges::find(names, weights) - names.begin());
    apply_weights(table, *view, {weights, weight}, threads, result);
  }

  result.rows = count_kept(*view, table.rows(), result.keep, threads);
  const Scanner scanner(*view, result.keep, threads);
  result.dropped_rows = table.rows() - result.rows - result.zero_weight_rows;
  if (result.rows == 0) {
    refuse_no_rows(table, *view, result, threads);
  }
  for (std::size_t index = 0; index < names.size(); ++index) {
    Variable& variable = result.design.variables[index];
    variable.open = uses.at(variable.name) == Use::random;
    if (variable.text) {
      const std::vector<std::string>& dictionary = table.columns()[columns[index].value()].dictionary;
      for (const double code : scanner.distinct(variable_expression(index), dictionary.size())) {
        variable.levels.push_back(dictionary[static_cast<std::size_t>(code)]);
      }
      if (are_truths(variable.levels)) {
        std::ranges::transform(variable.levels, variable.levels.begin(), truth_level);
      }
      std::ranges::sort(variable.levels);
      variable.levels.erase(std::ranges::unique(variable.levels).begin(), variable.levels.end());
      view->recode(index, variable.levels);
    } else if (uses.at(variable.name) != Use::any) {
      variable.numbers = many_levels(scanner, table, result.design, index, request.dense_levels);
      view->recode(index, variable.numbers);
    }
  }
  result.source = std::move(view);
  return result;
}

}  // namespace cumix::formula
