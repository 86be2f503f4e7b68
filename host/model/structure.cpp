#include "host/model/structure.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "cumix/error.hpp"
#include "host/table/suggest.hpp"

namespace cumix {
namespace {

std::vector<const Family*> families_of(const Response& response, int components) {
  if (response.families.size() != 1 && response.families.size() != components) {
    throw InputError(fmt::format("--family names {} families for {} component{}; give one for all, or one for each",
                                 response.families.size(), components, components == 1 ? "" : "s"));
  }
  std::vector<const Family*> families;
  for (int k = 0; k < components; ++k) {
    families.push_back(&find_family(response.families[k % response.families.size()]));
    const FamilyTraits& first = families.front()->traits;
    const FamilyTraits& latest = families.back()->traits;
    if (first.continuous() != latest.continuous()) {
      throw InputError(fmt::format(
          "families {} and {} cannot be mixed: one gives a density and the other a probability, and these do not add",
          first.name, latest.name));
    }
  }
  return families;
}

/// What stands left of the `~` in a --param: `sigma`, or `mu[1,2]`.
struct Target {
  std::string name;
  std::vector<int> components;  ///< From 0; empty for all.
};

Target parse_target(const std::string& param, int components) {
  const auto refuse = [&](std::string_view cause) { return InputError(fmt::format("--param '{}': {}", param, cause)); };
  std::string left = param.substr(0, param.find('~'));
  std::erase_if(left, [](unsigned char c) { return std::isspace(c) != 0; });
  Target target{left.substr(0, left.find('['))};
  if (target.name.empty() || param.find('~') == std::string::npos) {
    throw refuse("expected a parameter and its predictor, as in 'sigma ~ x'");
  }
  std::istringstream list(left.substr(target.name.size()));
  for (char mark = 0; list >> mark;) {
    int number = 0;
    if (mark == ']' && !target.components.empty() && !(list >> mark)) {
      return target;
    }
    if (mark != (target.components.empty() ? '[' : ',') || !(list >> number) || list.eof()) {
      throw refuse("expected components in brackets, as in 'mu[1,2] ~ x'");
    }
    if (number < 1 || number > components) {
      throw refuse(fmt::format("there is no component {}; they are numbered from 1 to {}", number, components));
    }
    target.components.push_back(number - 1);
  }
  return target;
}

/// Gives each predictor its terms. A --param for some components outranks one for all, which outranks the default.
class TermsAssigner {
 public:
  explicit TermsAssigner(Specification& specification)
      : structure_(specification.structure), request_(specification.request), rank_(structure_.roles.size()) {}

  int add_predictor(const std::string& formula) {
    request_.predictors.push_back(formula);
    return static_cast<int>(request_.formulas.size() + request_.predictors.size()) - 1;
  }

  void assign(int response, const std::string& param) {
    const Target target = parse_target(param, structure_.components);
    const int terms = add_predictor(param);
    const int rank = target.components.empty() ? 1 : 2;
    std::vector<std::string> known;
    for (std::size_t index = 0; index < rank_.size(); ++index) {
      Role& role = structure_.roles[index];
      if (role.response != response || (rank == 2 && std::ranges::count(target.components, role.component) == 0)) {
        continue;
      }
      const std::string name = structure_.parameter(role).name;
      if (std::ranges::count(known, name) == 0) {
        known.push_back(name);
      }
      if (name != target.name) {
        continue;
      }
      if (rank == 1 && role.parameter == 0) {
        throw InputError(fmt::format("--param '{}': the predictor of {} is the right side of --formula", param, name));
      }
      if (rank_[index] == rank) {
        throw InputError(fmt::format("--param '{}': {} already has a predictor", param, name));
      }
      if (rank_[index] < rank) {
        role.terms = terms;
        rank_[index] = rank;
      }
    }
    if (std::ranges::count(known, target.name) == 0) {
      throw InputError(fmt::format("--param '{}': the family has no parameter '{}', only {}{}", param, target.name,
                                   fmt::join(known, " and "), did_you_mean(target.name, known)));
    }
  }

 private:
  Structure& structure_;
  DesignRequest& request_;
  std::vector<int> rank_;
};

void check_gate(const std::string& gate) {
  const std::size_t first = gate.find_first_not_of(" \t");
  if (first == std::string::npos || gate[first] != '~') {
    throw InputError(fmt::format("--gate '{}': expected a formula with nothing left of the ~, as in '~ w'", gate));
  }
}

}  // namespace

const Terms& Structure::terms(const Role& role) const {
  static const Terms none{.intercept = false};
  return role.terms == Role::baseline ? none : design.terms[role.terms];
}

const Family& find_family(std::string_view name) {
  std::vector<std::string> known;
  for (const Family& family : builtin_families()) {
    if (family.traits.name == name) {
      return family;
    }
    known.emplace_back(family.traits.name);
  }
  throw InputError(fmt::format("unknown family '{}' (the families are {}){}", name, fmt::join(known, ", "),
                               did_you_mean(name, known)));
}

std::vector<Role> blank_roles(const std::vector<std::vector<const Family*>>& families) {
  const auto components = static_cast<int>(families.front().size());
  std::vector<Role> roles;
  for (int k = 0; k < components; ++k) {
    for (int response = 0; response < families.size(); ++response) {
      for (int parameter = 0; parameter < families[response][k]->traits.parameter_count; ++parameter) {
        roles.push_back({k, response, parameter});
      }
    }
  }
  for (int k = 0; k < components; ++k) {
    roles.push_back({k});
  }
  return roles;
}

Specification specify(const Description& description) {
  if (description.responses.empty()) {
    throw InputError("the model has no response; give a formula such as 'y ~ x'");
  }
  if (description.k < 1 || description.k > max_components) {
    throw InputError(fmt::format("-k is {}, but must be from 1 to {}", description.k, max_components));
  }
  check_gate(description.gate);
  Specification result{{.components = description.k}, {.weights = description.weights}};
  Structure& structure = result.structure;
  for (const Response& response : description.responses) {
    structure.families.push_back(families_of(response, description.k));
    result.request.formulas.push_back(response.formula);
  }
  structure.roles = blank_roles(structure.families);
  TermsAssigner assigner(result);
  const int constant = assigner.add_predictor("~ 1");
  const int gate = assigner.add_predictor(description.gate);
  for (Role& role : structure.roles) {
    if (role.response != Role::gate) {
      role.terms = role.parameter == 0 ? role.response : constant;
    } else if (role.component > 0) {
      role.terms = gate;
    }
  }
  for (int response = 0; response < description.responses.size(); ++response) {
    for (const std::string& param : description.responses[response].params) {
      assigner.assign(response, param);
    }
  }
  return result;
}

}  // namespace cumix
