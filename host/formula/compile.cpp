#include "host/formula/compile.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <ranges>
#include "cumix/error.hpp"
#include "host/formula/coding.hpp"
#include "host/formula/frame.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/prune.hpp"
#include "host/formula/table_view.hpp"

namespace cumix {
namespace {

using formula::Expansion;
using formula::Formula;
using formula::Node;
using formula::Use;
using Names = std::vector<std::string>;
using Uses = std::vector<std::pair<std::string, Use>>;

std::vector<Formula> parse_all(const DesignRequest& request) {
  const auto networks = request.networks | std::views::transform(&NetworkShape::name) | std::ranges::to<Names>();
  std::vector<Formula> formulas;
  for (const Names* texts : {&request.formulas, &request.predictors}) {
    for (const std::string& text : *texts) {
      formulas.push_back(formula::parse(text, texts == &request.formulas, networks));
    }
  }
  return formulas;
}

void remove_repeats(Names& names) {
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return name.empty() || !seen.insert(name).second; });
}

Names dot_names(const std::vector<Formula>& formulas, const DesignRequest& request, const Table& table) {
  Names taken = request.reserved;
  taken.insert(taken.end(), {request.weights, request.group});
  for (const Formula& formula :
       formulas | std::views::take(std::ssize(request.formulas) - request.covariate_formulas)) {
    if (formula.response) {
      collect_names(*formula.response, taken);
    }
  }
  Names names = table.header();
  std::erase_if(names, [&](const std::string& name) { return std::ranges::find(taken, name) != taken.end(); });
  return names;
}

/// Appends the columns that `node` reads. `pi`, and T and F as a whole argument, are constants unless they are columns.
void collect_columns(const Node& node, const Table& table, Uses& names, Use use = Use::any) {
  if (node.kind == Node::Kind::name && (node.text != "pi" || table.find("pi"))) {
    names.emplace_back(table.columns()[table.index_of(node.text)].name, use);
  }
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    const Node& operand = node.operands[i];
    const bool is_option = i > 0 && (node.calls("poly") || node.calls("scale"));
    if (!is_option || operand.kind != Node::Kind::name || (operand.text != "T" && operand.text != "F")) {
      const bool as_factor = node.calls("factor") || node.calls("as.factor");
      collect_columns(operand, table, names,
                      node.calls("ri") && node.labels[i].empty() ? Use::random
                      : as_factor                                ? (use == Use::random ? use : Use::factor)
                                                                 : Use::any);
    }
  }
}

/// Appends the columns that the formula reads. Those that it only takes away, as in `. - id`, must merely exist.
void collect_columns(const Formula& formula, const Expansion& expansion, const Table& table, Uses& names) {
  std::set<int> used(expansion.offsets.begin(), expansion.offsets.end());
  for (const formula::Term& term : expansion.terms) {
    used.insert(term.begin(), term.end());
  }
  if (formula.response) {
    used.insert(0);
  }
  Uses unused;
  for (int atom = 0; atom < std::ssize(expansion.atoms); ++atom) {
    if (Uses& list = used.contains(atom) ? names : unused; expansion.atoms[atom].network >= 0) {
      collect_columns(formula, expansion.inputs_of(atom), table, list);
    } else {
      collect_columns(expansion.atoms[atom], table, list);
    }
  }
}

/// Gives each distinct column one place in Design::columns.
class ColumnPool {
 public:
  explicit ColumnPool(std::vector<DesignColumn>& columns) : columns_(&columns) {}

  int index(DesignColumn column) {
    // A name alone is not enough: level 1 of `a` and the column `a1` have the same.
    std::vector<int>& namesakes = by_name_[column.name];
    for (const int other : namesakes) {
      if ((*columns_)[other].value == column.value) {
        return other;
      }
    }
    if (columns_->size() == formula::max_columns) {
      throw InputError("together the formulas expand to more than " + std::to_string(formula::max_columns) +
                       " columns");
    }
    columns_->push_back(std::move(column));
    return namesakes.emplace_back(static_cast<int>(columns_->size()) - 1);
  }

 private:
  std::vector<DesignColumn>* columns_;
  std::map<std::string, std::vector<int>> by_name_;
};

/// Responses that start with the same variable go by their whole left sides.
void name_apart(std::vector<ResponseColumns>& responses) {
  Names first_names(responses.size());
  std::ranges::transform(responses, first_names.begin(), &ResponseColumns::name);
  std::set<std::string> taken;
  for (ResponseColumns& response : responses) {
    response.name = std::ranges::count(first_names, response.name) > 1 ? response.values[0].name : response.name;
    if (!taken.insert(response.name).second) {
      throw InputError("two formulas have the response " + response.name + "; give each response one");
    }
  }
}

}  // namespace

std::optional<Names> columns_used(const DesignRequest& request) {
  Names names;
  bool dot = false;
  for (const Formula& formula : parse_all(request)) {
    formula::expand(formula, {});
    if (formula.response) {
      collect_names(*formula.response, names);
    }
    dot = collect_names(formula.terms, names) || dot;
  }
  names.insert(names.end(), {request.weights, request.group});
  names.insert(names.end(), request.reserved.begin(), request.reserved.end());
  remove_repeats(names);
  return dot ? std::nullopt : std::optional(std::move(names));
}

CompiledDesign compile_design(const DesignRequest& request, const Table& table, int threads) {
  const std::vector<Formula> formulas = parse_all(request);
  const Names dot = dot_names(formulas, request, table);
  std::vector<Expansion> expansions;
  Uses uses;
  for (const Formula& formula : formulas) {
    collect_columns(formula, expansions.emplace_back(formula::expand(formula, dot)), table, uses);
  }
  uses.emplace_back(request.weights, Use::any);
  Names names(uses.size());
  std::ranges::transform(uses, names.begin(), &Uses::value_type::first);
  remove_repeats(names);
  std::map<std::string, Use> widest;
  for (const auto& [name, use] : uses) {
    widest[name] = std::max(widest[name], use);
  }

  CompiledDesign result = formula::select_rows(table, names, widest, request, threads);
  Design& design = result.design;
  const Scanner scanner(*result.source, result.keep, threads);
  formula::Context context{table, scanner, design, request.dense_levels};
  for (std::size_t variable = 0; variable < names.size(); ++variable) {
    context.variables.emplace(names[variable], variable);
  }
  ColumnPool pool(design.columns);
  std::vector<DesignColumn> checked;
  for (std::size_t index = 0; index < formulas.size(); ++index) {
    const formula::Evaluator evaluator(context, formulas[index]);
    if (const std::optional<Node>& response = formulas[index].response) {
      const ResponseColumns& coded = design.responses.emplace_back(code_response(evaluator, *response));
      checked.insert(checked.end(), coded.values.begin(), coded.values.end());
    }
    Terms& terms = design.terms.emplace_back(
        code_terms(evaluator, expansions[index], [&](DesignColumn column) { return pool.index(std::move(column)); }));
    if (std::optional<DesignColumn> offset = code_offset(evaluator, expansions[index])) {
      terms.offset = pool.index(std::move(*offset));
    }
  }
  design.networks = request.networks;
  for (int index = 0; index < std::ssize(design.networks); ++index) {
    if (const std::string& name = design.networks[index].name; !context.inputs.contains(index)) {
      throw InputError(std::string("--network defines ")
                           .append(name)
                           .append(", but no formula has a term such as ")
                           .append(name)
                           .append("(x)"));
    }
  }
  name_apart(design.responses);
  checked.insert(checked.end(), design.columns.begin(), design.columns.end());
  std::erase_if(checked, [&](const DesignColumn& column) {
    return result.finite && column.value.size() == 1 && column.value[0].op == Op::variable;
  });
  formula::require_finite(scanner, table, design.variables, checked);

  std::vector<Expression> values(design.columns.size());
  std::ranges::transform(design.columns, values.begin(), &DesignColumn::value);
  result.sums = scanner.sums(values, true);
  formula::prune(design, result.sums, scanner);
  return result;
}

}  // namespace cumix
