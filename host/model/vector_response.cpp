#include "host/model/vector_response.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include <functional>
#include "cumix/error.hpp"
#include "host/model/covariate_density.hpp"
#include "host/model/structure.hpp"
#include "host/table/suggest.hpp"

namespace cumix {
namespace {

/// Each level of counts computes the total for itself.
constexpr int max_count_levels = 500;
constexpr double max_parameters = 5e6;

/// Builds the responses anew, formula by formula.
class Expander {
 public:
  explicit Expander(const Structure& compact) : compact_(compact) {}

  void add(int formula) {
    formula_ = formula;
    const ResponseColumns& given = compact_.design.responses[formula];
    const VectorResponse* const pattern = compact_.vector_of(formula);
    if (pattern == nullptr) {
      add_response(given);
      return;
    }
    const std::vector<ResponseColumns> columns = separate(given);
    const bool factors = std::ranges::all_of(columns, &ResponseColumns::text);
    if (pattern->any_kind) {
      add_covariates(*pattern, columns);
    } else if (pattern->kind != VectorKind::multinomial) {
      add_vector(*pattern, columns);

    } else if (factors || columns.size() == 1) {
      std::ranges::for_each(columns, [&](const ResponseColumns& column) { add_factor(*pattern, column); });
    } else {
      add_counts(*pattern, given.name, columns);
    }
  }

  std::vector<ResponseColumns> responses;
  std::vector<int> formulas;  ///< By response.
  std::vector<VectorResponse> vectors;

 private:
  [[nodiscard]] std::string first_variable(const DesignColumn& column) const {
    const auto step = std::ranges::find(column.value, Op::variable, &Instruction::op);
    return step == column.value.end() ? column.name : compact_.design.variables[step->index].name;
  }

  [[nodiscard]] std::vector<ResponseColumns> separate(const ResponseColumns& given) const {
    std::map<std::string, int> uses;
    std::ranges::for_each(given.values, [&](const DesignColumn& column) { ++uses[first_variable(column)]; });
    std::vector<ResponseColumns> columns;
    for (std::size_t j = 0; j < given.values.size(); ++j) {
      const DesignColumn& column = given.values[j];
      const std::vector<std::string>& levels = given.column_levels[j];
      columns.push_back(
          {uses[first_variable(column)] > 1 ? column.name : first_variable(column), {column}, !levels.empty(), levels});
    }
    return columns;
  }

  void add_response(ResponseColumns response) {
    if (!names_.insert(response.name).second) {
      throw InputError(fmt::format("the response {} stands twice; name each column once", response.name));
    }
    responses.push_back(std::move(response));
    formulas.push_back(formula_);
  }

  VectorResponse& open(VectorResponse vector, std::size_t dimension, std::string name) {
    const std::size_t least = vector.kind >= VectorKind::multinomial ? 2 : 1;
    if (dimension < least || dimension > max_dimension) {
      throw InputError(fmt::format("the response {} has {} {}{}, but family {} takes from {} to {}",
                                   compact_.design.responses[formula_].name, dimension,
                                   vector.kind == VectorKind::multinomial ? "level" : "column",
                                   dimension == 1 ? "" : "s", name_of(vector.kind), least, max_dimension));
    }
    vector.first = static_cast<int>(responses.size());
    vector.dimension = static_cast<int>(dimension);
    vector.name = std::move(name);
    return vectors.emplace_back(std::move(vector));
  }

  void add_vector(const VectorResponse& pattern, const std::vector<ResponseColumns>& columns) {
    open(pattern, columns.size(),
         vectors.empty() && formula_ < compact_.outcomes() ? "*" : fmt::format("*{}", formula_ + 1));
    std::ranges::for_each(columns, [&](const ResponseColumns& column) { add_response(column); });
  }

  /// One number with a scale of its own needs no vector.
  void add_covariates(VectorResponse pattern, const std::vector<ResponseColumns>& columns) {
    std::vector<ResponseColumns> numbers = columns;
    std::erase_if(numbers, std::mem_fn(&ResponseColumns::text));
    pattern.any_kind = false;
    if (numbers.size() == 1 && pattern.covariance != Covariance::tied) {
      add_response(numbers[0]);
    } else if (!numbers.empty()) {
      add_vector(pattern, numbers);
    }
    for (const ResponseColumns& column : columns) {
      if (column.text) {
        add_factor({VectorKind::multinomial}, column);
      }
    }
  }

  void add_factor(const VectorResponse& pattern, const ResponseColumns& column) {
    if (!column.text) {
      throw InputError(
          fmt::format("the response {0} is a number, but family multinomial needs text, factor({0}), or "
                      "counts as in cbind(a, b, c)",
                      column.name));
    }
    open(pattern, column.levels.size(), column.name).levels = column.levels;
    for (std::size_t level = 0; level < column.levels.size(); ++level) {
      const std::string name = column.name + "." + column.levels[level];
      add_response({name, {{name, unary(column.values[0].value, {Op::is_level, 0, static_cast<double>(level)})}}});
    }
  }

  /// Each level is like cbind(count, total - count).
  void add_counts(const VectorResponse& pattern, const std::string& name, const std::vector<ResponseColumns>& columns) {
    if (const auto text = std::ranges::find_if(columns, &ResponseColumns::text); text != columns.end()) {
      throw InputError(
          fmt::format("{} is a factor, but other columns of its cbind are numbers; family multinomial "
                      "needs all counts, or all factors as in factor(a)",
                      text->name));
    }
    if (columns.size() > max_count_levels) {
      throw InputError(
          fmt::format("family multinomial takes up to {} columns of counts, not {}", max_count_levels, columns.size()));
    }
    VectorResponse& vector = open(pattern, columns.size(), name);
    Expression total;
    for (const ResponseColumns& column : columns) {
      const Expression& count = column.values[0].value;
      total = total.empty() ? Expression(count) : binary(std::move(total), count, Op::add);
    }
    for (ResponseColumns column : columns) {
      vector.levels.push_back(column.name);
      column.values.push_back({"the sum of the other counts", binary(total, column.values[0].value, Op::subtract)});
      add_response(std::move(column));
    }
  }

  const Structure& compact_;
  int formula_ = 0;
  std::set<std::string> names_;
};

}  // namespace

const Family& VectorResponse::family() const {
  switch (kind) {
    case VectorKind::bernoulli:
      return find_family("bernoulli");
    case VectorKind::poisson:
      return find_family("poisson");
    case VectorKind::multinomial:
      return category_family();
    case VectorKind::direction:
      return coordinate_family();
    default:
      return find_family("normal");
  }
}

std::optional<VectorKind> find_vector_family(std::string_view name) {
  const auto* const found = std::ranges::find(vector_family_names, name);
  return found == std::end(vector_family_names) ? std::nullopt
                                                : std::optional(static_cast<VectorKind>(found - vector_family_names));
}

Covariance find_covariance(std::string_view name) {
  const std::vector<std::string> known(std::begin(covariance_names), std::end(covariance_names));
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) {
    throw InputError(fmt::format("--covariance has no '{}' (it takes {}){}", name, fmt::join(known, ", "),
                                 did_you_mean(name, known)));
  }
  return static_cast<Covariance>(found - known.begin());
}

void check_predictor(const Structure& structure, const Role& role) {
  const VectorResponse* const vector = structure.vector_of(role.response);
  const Terms& terms = structure.terms(role);
  if (role.response != Role::gate && role.extra == Role::Extra::none) {
    const FamilyTraits& traits = structure.family(role).traits;
    const int place = role.parameter - traits.constraint.first;
    if (place >= 0 && place < traits.constraint.count() && (!terms.constant() || terms.shared_intercept || role.link)) {
      throw InputError(fmt::format("{} of family {} lies on a manifold, so its predictor must be ~ 1, with no --link",
                                   traits.parameters[role.parameter].name, traits.name));
    }
  }
  if (vector == nullptr || role.held) {
    return;
  }
  const auto refuse = [&](std::string_view need) {
    return InputError(fmt::format("family {} {}", name_of(vector->kind), need));
  };
  const bool independent = vector->kind == VectorKind::bernoulli || vector->kind == VectorKind::poisson ||
                           (vector->kind == VectorKind::normal && !vector->correlated());
  if (role.link && !independent) {
    throw refuse(vector->kind == VectorKind::normal ? "takes --link only with --covariance diagonal or spherical"
                                                    : "takes no --link");
  }
  if (vector->kind == VectorKind::direction && !terms.constant()) {
    throw refuse("has a constant direction; write cbind(...) ~ 1, and put covariates in --gate");
  }
  if (role.parameter == 1 && !independent && (!terms.constant() || (terms.shared_intercept && vector->correlated()))) {
    throw refuse(
        "has a constant covariance, which --covariance tied shares between components; sigma can have other "
        "terms only in mvnormal with --covariance diagonal or spherical");
  }
}

void adopt_design(Structure& structure, Design design) {
  structure.set_design(std::move(design));
  std::ranges::for_each(structure.roles, [&](const Role& role) { check_predictor(structure, role); });
  if (structure.vectors.empty()) {
    check_covariates(structure);
    return;
  }
  const auto formulas = static_cast<int>(structure.families.size());
  Expander expander(structure);
  for (int formula = 0; formula < formulas; ++formula) {
    expander.add(formula);
  }
  double parameters = 0;
  for (const VectorResponse& vector : expander.vectors) {
    parameters += structure.k() * vector.dimension * (vector.correlated() ? 0.5 * (vector.dimension + 3) : 2);
  }
  if (parameters > max_parameters) {
    throw InputError(
        fmt::format("the components would hold {:.0f} numbers, but the limit is {:.0f}; use fewer columns, a "
                    "smaller -k or --covariance diagonal",
                    parameters, max_parameters));
  }

  std::map<std::tuple<int, int, int>, Role> patterns;
  for (const Role& role : structure.roles) {
    patterns[{role.component, role.response, role.parameter}] = role;
  }
  std::vector<std::vector<const Family*>> families;
  std::ranges::transform(expander.formulas, std::back_inserter(families),
                         [&](int own) { return structure.families[own]; });
  for (const VectorResponse& vector : expander.vectors) {
    for (int response = vector.first; response <= vector.last(); ++response) {
      std::fill_n(families[response].begin(), structure.k(), &vector.family());
    }
  }
  structure.covariates =
      static_cast<int>(std::ranges::count_if(expander.formulas, [&](int own) { return own >= structure.outcomes(); }));
  structure.families = std::move(families);
  structure.design.responses = std::move(expander.responses);
  structure.vectors = std::move(expander.vectors);
  structure.roles = blank_roles(structure);
  for (Role& role : structure.roles) {
    if (role.extra != Role::Extra::none) {
      role.terms = formulas;  // That of `~ 1`, which `specify` puts after the formulas.
      continue;
    }
    const int response = role.response;
    const VectorResponse* const vector = structure.vector_of(response);
    role = patterns[{role.component, response == Role::gate ? response : expander.formulas[response], role.parameter}];
    role.response = response;
    if (vector != nullptr && vector->kind == VectorKind::multinomial && response == vector->first) {
      role.terms = Role::baseline;
    }
  }
  check_covariates(structure);
}

}  // namespace cumix
