#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cumix/cumix.hpp"
#include "host/api/data_access.hpp"
#include "host/api/define.hpp"
#include "host/inference/coefficients.hpp"
#include "host/inference/hypothesis.hpp"
#include "host/model/fixed.hpp"
#include "host/model/specification.hpp"

namespace cumix {
namespace {

/// Compiling a formula needs its variables. These stand in for those that no data gives, and leave no trace in a design
/// whose terms learn nothing.
void add_stand_ins(const std::vector<std::string>& names, Table& table) {
  const Row rows = table.chunk_count() == 0 ? 100 + 10 * std::ssize(names) : table.rows();
  for (const std::string& name : names) {
    if (!table.find(name)) {
      const RandomKey key{table.columns().size()};
      Vector values(rows);
      for (Row row = 0; row < rows; ++row) {
        values[row] = 0.1 + 0.8 * key.uniform(row);
      }
      table.add_column(name, std::move(values));
    }
  }
}

bool learnt_from_data(const Design& design) {
  const auto learns = [](const Instruction& step) { return step.op == Op::standardise || step.op == Op::recurrence; };
  return !design.numeric_factors.empty() || std::ranges::any_of(design.variables, &Variable::open) ||
         std::ranges::any_of(design.columns,
                             [&](const DesignColumn& column) { return std::ranges::any_of(column.value, learns); });
}

CompiledDesign compile_without_responses(const DesignRequest& request, const Data* covariates) {
  const std::optional<std::vector<std::string>> used = columns_used(request);
  Table table = covariates != nullptr ? *DataAccess::table(*covariates, {.columns = used}, Hardware({})) : Table();
  DesignRequest left_sides;
  for (const std::string& formula : request.formulas) {
    left_sides.formulas.push_back(formula.substr(0, formula.rfind('~')) + "~ 1");
  }
  add_stand_ins(covariates != nullptr || !used ? columns_used(left_sides).value_or(std::vector<std::string>()) : *used,
                table);
  const auto needs_table = [] {
    return InputError(
        "these formulas have terms that depend on the data, such as ., factor, poly, a condition or a function with a "
        "limited domain; give a table of covariates");
  };
  CompiledDesign compiled;
  try {
    compiled = compile_design(request, table, 1);
  } catch (const InputError&) {
    if (covariates == nullptr) {
      throw needs_table();
    }
    throw;
  }
  if (covariates == nullptr && (!used || learnt_from_data(compiled.design))) {
    throw needs_table();
  }
  for (const Terms& terms : compiled.design.terms) {
    if (!terms.aliased.empty()) {
      throw covariates == nullptr
          ? needs_table()
          : InputError(fmt::format("in {}, other terms determine {}; give covariates that vary more", table.origin(),
                                   terms.aliased.front()));
    }
  }
  compiled.source.reset();
  return compiled;
}

void set_values(std::vector<Coefficient>& coefficients, const std::vector<std::string>& values) {
  for (const std::string& text : values) {
    const std::vector<Equation> equations = parse_equations(text, coefficients);
    const Vector& weights = equations[0].weights;
    const auto named = std::ranges::find_if(weights, [](double weight) { return weight != 0; });
    if (equations.size() > 1 || std::ranges::count(weights, 0.0) + 1 != std::ssize(weights)) {
      throw InputError(fmt::format("--set '{}': expected one coefficient and its value, as in 'mu[1]:x = 2'", text));
    }
    coefficients[named - weights.begin()].estimate = -equations[0].constant / *named;
  }
}

}  // namespace

Fitted given_model(const Description& description, const Problem& problem, Vector coefficients) {
  const Vector undefined(problem.components(), NAN);
  Summary summary{.k = description.k,
                  .df = problem.structure.neural()
                            ? NAN
                            : static_cast<double>(problem.map.size() - problem.manifold.spheres().size()),
                  .loglik = NAN,
                  .aic = NAN,
                  .bic = NAN,
                  .icl = NAN,
                  .mixing_weights = undefined,
                  .cluster_sizes = undefined,
                  .coefficients = list_coefficients(problem, coefficients),
                  .separation = undefined,
                  .ellipsoids = list_ellipsoids(problem, coefficients),
                  .networks = list_networks(problem)};
  return {description, problem.structure, std::move(coefficients), std::move(summary)};
}

Fitted defined_model(const Description& description, const std::vector<std::string>& values, const Data* covariates) {
  if (description.k_max > description.k || !description.weights.empty() || !description.known.empty()) {
    throw InputError("a model that is defined, not fitted, has one k, and no --weights or --known");
  }
  if (!description.networks.empty()) {
    throw InputError("a model with a network cannot be defined by its coefficients; fit it");
  }
  auto [structure, request] = specify(description, description.k);
  set_bounds(structure, {});
  request.reserved = {std::exchange(request.group, {})};
  CompiledDesign compiled = compile_without_responses(request, covariates);
  adopt_design(structure, std::move(compiled.design));
  check_response_forms(structure);
  const Problem problem(structure, Scaling::none(structure.design), Storage(structure), compiled.sums,
                        Precision::float64);
  std::vector<Coefficient> listed = list_coefficients(problem, Vector(problem.layout.coefficients));
  set_values(listed, values);
  return given_model(description, problem, match_coefficients(problem, listed));
}

Model define(const Description& description, const std::vector<std::string>& values, const Data* covariates) {
  const Watch watch("define");
  return Model(std::make_shared<Fitted>(defined_model(description, values, covariates)));
}

}  // namespace cumix
