#include "host/formula/design_check.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include <map>
#include "cumix/error.hpp"
#include "host/formula/kernel_terms.hpp"
#include "host/formula/levels.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/networks.hpp"
#include "host/table/text.hpp"

namespace cumix {
namespace {

void require(bool condition, const char* part, const std::string& name, const char* cause) {
  if (!condition) {
    throw InputError(std::string("the model's ") + part + " " + in_quotes(name) + " " + cause);
  }
}

template <class Level>
bool strictly_ascending(const std::vector<Level>& levels) {
  return !levels.empty() && std::ranges::adjacent_find(levels, std::greater_equal<>()) == levels.end();
}

void check(const Design& design, const char* part, const std::string& name, const Expression& expression,
           int spare_depth = 0) {
  const int depth = stack_depth(expression);
  require(depth > 0 && depth + spare_depth <= max_stack_depth, part, name, "has a malformed program");
  for (const Instruction& step : expression) {
    require(std::isfinite(step.a) && std::isfinite(step.b), part, name, "has a constant that is not finite");
    require(step.op != Op::standardise || step.b != 0, part, name, "has a scale of 0");
    require(step.op != Op::variable || (step.index >= 0 && step.index < std::ssize(design.variables)), part, name,
            "reads a variable that does not exist");
  }
}

}  // namespace

int stack_depth(const Expression& expression) {
  int depth = 0;
  int deepest = 0;
  for (const Instruction& step : expression) {
    if (step.op > Op::recurrence || depth < operand_count(step.op)) {
      return -1;
    }
    depth += stack_growth(step.op);
    deepest = std::max(deepest, depth);
  }
  return depth == 1 ? deepest : -1;
}

void validate(const Design& design) {
  std::set<std::string> names;
  for (const Variable& variable : design.variables) {
    require(!variable.name.empty() && names.insert(variable.name).second, "variable", variable.name,
            "has an empty or repeated name");
    require(variable.text ? strictly_ascending(variable.levels) : variable.levels.empty(), "variable", variable.name,
            "has levels that are missing, repeated or out of order");
    require(variable.numbers.empty() || (!variable.text && strictly_ascending(variable.numbers)), "variable",
            variable.name, "has numbers that are repeated or out of order");
  }
  for (const NumericFactor& factor : design.numeric_factors) {
    // The test for unseen levels keeps a count under the factor's own values.
    check(design, "factor", factor.name, factor.value, 1);
    require(std::ranges::all_of(factor.levels, [](double level) { return std::isfinite(level); }) &&
                strictly_ascending(factor.levels),
            "factor", factor.name, "has levels that are missing, repeated or out of order");
    require(factor.levels.size() <= formula::max_columns && factor.value.size() <= formula::max_instructions, "factor",
            factor.name, "is too large");
  }
  for (const DesignColumn& column : design.columns) {
    check(design, "column", column.name, column.value);
  }
  for (const ResponseColumns& response : design.responses) {
    require(!response.values.empty(), "response", response.name, "has no values");
    require(response.text != response.levels.empty() && (!response.text || response.values.size() == 1), "response",
            response.name, "has levels that do not fit its kind");
    for (const DesignColumn& column : response.values) {
      check(design, "response", column.name, column.value);
    }
  }
  for (const NetworkShape& shape : design.networks) {
    require(fault_of(shape).empty(), "network", shape.name, "has a width or an option that is out of range");
  }
  std::map<int, std::vector<int>> inputs;
  const auto exists = [&](int column) { return column >= 0 && column < std::ssize(design.columns); };
  for (std::size_t index = 0; index < design.terms.size(); ++index) {
    const Terms& terms = design.terms[index];
    require(std::ranges::all_of(terms.columns_read(), exists), "predictor", std::to_string(index + 1),
            "uses a column that does not exist");
    require(std::set<int>(terms.columns.begin(), terms.columns.end()).size() == terms.columns.size(), "predictor",
            std::to_string(index + 1), "uses a column twice");
    for (const NeuralTerm& term : terms.networks) {
      require(term.network < std::ssize(design.networks) && !term.inputs.empty() &&
                  std::ranges::count(terms.networks, term.network, &NeuralTerm::network) == 1 &&
                  inputs.try_emplace(term.network, term.inputs).first->second == term.inputs,
              "predictor", std::to_string(index + 1), "has a network that does not exist, or other inputs for one");
    }
    for (const IndexedFactor& factor : terms.indexed) {
      const Expression& level = design.columns[factor.level_column].value;
      const bool coded = level[0].op == Op::variable && design.variables[level[0].index].coded() &&
                         level == formula::level_expression({level[0]}, factor.labels.size());
      require(
          !factor.labels.empty() && (factor.binned ? formula::is_cell_expression(level, factor.labels.size()) : coded),
          "factor", factor.name, "could read a level that does not exist");
    }
  }
  if (design.weight) {
    check(design, "weight", design.weight->name, design.weight->value);
  }
}

}  // namespace cumix
