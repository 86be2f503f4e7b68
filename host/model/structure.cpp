#include "host/model/structure.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "cumix/error.hpp"
#include "host/table/suggest.hpp"

namespace cumix {
const Terms& Structure::terms(const Role& role) const {
  static const Terms none{.intercept = false};
  return role.terms == Role::baseline ? none : design.terms[role.terms];
}

namespace {

std::vector<const Family*> scalar_families(const Extensions& extensions) {
  std::vector<const Family*> all;
  std::ranges::transform(builtin_families(), std::back_inserter(all), [](const Family& family) { return &family; });
  all.push_back(&uniform_family());
  std::ranges::copy_if(extensions, std::back_inserter(all), [](const Family* own) { return !own->is_gate(); });
  return all;
}

/// Components and columns each have a limit, but at both a fit would not get far before memory ran out.
void check_size(const Structure& structure) {
  constexpr std::size_t max_slopes = 5'000'000;
  constexpr std::size_t max_level_coefficients = 50'000'000;
  std::size_t slopes = 0;
  std::size_t levels = 0;
  for (const Role& role : structure.roles) {
    const Terms& terms = structure.terms(role);
    slopes += terms.columns.size();
    std::ranges::for_each(terms.indexed, [&](const IndexedFactor& factor) { levels += factor.labels.size(); });
  }
  const auto check = [&](std::size_t count, std::size_t limit, std::string_view what) {
    if (count > limit) {
      throw InputError(fmt::format(
          "{} components would have {} coefficients of {}, but the limit is {}; use fewer {} or a smaller -k",
          structure.components, count, what, limit, what));
    }
  };
  check(slopes, max_slopes, "columns");
  check(levels, max_level_coefficients, "levels");
}

}  // namespace

std::vector<std::string> family_names(const Extensions& extensions) {
  std::vector<std::string> known;
  std::ranges::transform(scalar_families(extensions), std::back_inserter(known),
                         [](const Family* family) { return family->traits.name; });
  known.insert(known.end(), std::begin(vector_family_names), std::end(vector_family_names));
  return known;
}

const Family& find_family(std::string_view name, const Extensions& extensions) {
  const std::vector<const Family*> all = scalar_families(extensions);
  const std::vector<std::string> known = family_names(extensions);
  if (std::ranges::count(known, name) > 1) {
    throw InputError(fmt::format("two families have the name '{}'; give the extension another", name));
  }
  if (const std::size_t index = std::ranges::find(known, name) - known.begin(); index < all.size()) {
    return *all[index];
  }
  throw UnknownExtension(fmt::format("unknown family '{}' (the families are {}){}", name, fmt::join(known, ", "),
                                     did_you_mean(name, known)));
}

const Family* find_gate(std::string_view name, const Extensions& extensions) {
  const auto found =
      std::ranges::find_if(extensions, [&](const Family* own) { return own->is_gate() && own->traits.name == name; });
  if (found == extensions.end() && !name.empty()) {
    throw UnknownExtension(fmt::format("unknown gate function '{}'", name));
  }
  return name.empty() ? nullptr : *found;
}

std::vector<Role> blank_roles(const Structure& structure) {
  std::vector<Role> roles;
  for (int k = 0; k < structure.components; ++k) {
    const auto add_extra = [&](Role::Extra extra, int response, int partner = 0) {
      roles.push_back({.component = k,
                       .response = response,
                       .parameter = Role::extra_parameter,
                       .extra = extra,
                       .partner = partner});
    };
    for (int response = 0; response < structure.families.size(); ++response) {
      for (int parameter = 0; parameter < structure.families[response][k]->traits.parameter_count; ++parameter) {
        roles.push_back({k, response, parameter});
      }
      const VectorResponse* const vector = structure.vector_of(response);
      if (vector == nullptr || response != vector->last() || k >= structure.k()) {
        continue;
      }
      for (int later = vector->first; later <= response && vector->correlated(); ++later) {
        for (int earlier = vector->first; earlier < later; ++earlier) {
          add_extra(Role::Extra::rho, later, earlier);
        }
      }
      if (vector->kind == VectorKind::student || vector->kind == VectorKind::direction) {
        add_extra(vector->kind == VectorKind::student ? Role::Extra::df : Role::Extra::kappa, response);
      }
    }
  }
  for (int k = 0; k < structure.components; ++k) {
    roles.push_back({k});
  }
  return roles;
}

const VectorResponse* Structure::vector_of(int response) const {
  const auto found = std::ranges::lower_bound(vectors, response, {}, &VectorResponse::last);
  return found != vectors.end() && found->first <= response ? &*found : nullptr;
}

std::vector<int> Structure::leaders() const {
  std::vector<int> result(roles.size(), -1);
  std::vector<int> start(vectors.size());  // In component 0.
  for (int index = 0, own_start = 0; index < roles.size(); ++index) {
    const Role& role = roles[index];
    const VectorResponse* const vector = role.held ? nullptr : vector_of(role.response);
    if (vector == nullptr || !vector->elliptical()) {
      continue;
    }
    own_start = role.response == vector->first && role.parameter == 0 ? index : own_start;
    int& first_start = start[vector - vectors.data()];
    first_start = role.component == 0 ? own_start : first_start;
    if (vector->covariance == Covariance::spherical && role.parameter == 1 && role.response > vector->first) {
      result[index] = own_start + 1;
    } else if (vector->covariance == Covariance::tied && role.component > 0 &&
               (role.parameter == 1 || role.extra == Role::Extra::rho)) {
      result[index] = index - own_start + first_start;
    }
  }
  return result;
}

Parameter Structure::parameter(const Role& role) const {
  constexpr Parameter extras[] = {{}, {"rho", Link::atanh}, {"df", Link::log}, {"kappa", Link::log}};
  if (role.response == Role::gate) {
    return {"logit", Link::logit};
  }
  if (role.extra != Role::Extra::none) {
    return extras[static_cast<int>(role.extra)];
  }
  if (const VectorResponse* vector = vector_of(role.response); vector != nullptr && !vector->levels.empty()) {
    return {vector->levels[role.response - vector->first].c_str(), Link::logit};
  }
  const Parameter& own = family(role).traits.parameters[role.parameter];
  return {own.name, role.link.value_or(own.link)};
}

std::string Structure::response_name(const Role& role) const {
  if (role.response == Role::gate) {
    return "gate";
  }
  const std::string& own = design.responses[role.response].name;
  if (role.extra == Role::Extra::rho) {
    return design.responses[role.partner].name + "," + own;
  }
  const VectorResponse* const vector = vector_of(role.response);
  const bool of_all =
      vector != nullptr && (role.extra != Role::Extra::none || vector->kind == VectorKind::multinomial ||
                            (vector->covariance == Covariance::spherical && role.parameter == 1));
  return of_all ? vector->name : own;
}

std::string Structure::qualified_name(const Role& role) const {
  const std::string response = response_name(role);
  const bool bare = (outcomes() == 1 && role.response == 0) || role.response == Role::gate || response == "*";
  return (bare ? "" : response + ".") + parameter(role).name;
}

bool Structure::has_trials(int response) const {
  return design.responses[response].values.size() == 2 &&
         (families[response].empty() || families[response][0]->traits.columns == 1);
}

void Structure::set_design(Design compiled) {
  design = std::move(compiled);
  const std::span<Role> logits = std::span(roles).last(components);
  const auto like_last = [&](const Role& role) { return role.terms == logits.back().terms; };
  logits[0].terms = Role::baseline;
  if (!terms(logits.back()).penalised.empty() && std::ranges::all_of(logits.subspan(1), like_last)) {
    logits[0].terms = logits.back().terms;
  }
  check_size(*this);
}

bool Structure::has_kernels() const {
  return std::ranges::any_of(
      roles, [&](const Role& role) { return std::ranges::any_of(terms(role).indexed, &IndexedFactor::binned); });
}

bool Structure::exclusive() const {
  return !inflate.empty() && std::ranges::any_of(families, [](const auto& own) { return own[0]->traits.continuous(); });
}

std::pair<double, double> Structure::bounds(int component, int response) const {
  const auto lower = std::ranges::find_if(
      roles, [&](const Role& role) { return role.component == component && role.response == response; });
  return {lower[0].held.value_or(NAN), lower[1].held.value_or(NAN)};
}

std::vector<DesignColumn> Structure::gate_columns() const {
  std::set<int> read;
  for (int k = 0; k < components; ++k) {
    std::ranges::copy(terms(logit(k)).columns_read(), std::inserter(read, read.end()));
  }
  std::vector<DesignColumn> columns;
  std::ranges::transform(read, std::back_inserter(columns), [&](int column) { return design.columns[column]; });
  return columns;
}

Structure Structure::without(int component) const {
  Structure result = *this;
  --result.components;
  for (std::vector<const Family*>& own : result.families) {
    own.erase(own.begin() + component);
  }
  std::erase_if(result.roles, [&](const Role& role) { return role.component == component; });
  for (Role& role : result.roles) {
    role.component -= role.component > component ? 1 : 0;
  }
  result.set_design(design);
  return result;
}

Structure Structure::skeleton() const {
  Structure result = *this;
  result.design.networks.clear();
  std::ranges::for_each(result.design.terms, [](Terms& terms) {
    terms.networks.clear();
    terms.use_stand_ins();
  });
  return result;
}

std::string_view link_name(Link link) {
  constexpr std::string_view names[] = {"identity", "log", "logit", "probit", "cloglog", "inverse", "sqrt", "atanh"};
  return names[static_cast<int>(link)];
}

Link find_link(std::string_view name, const Parameter& parameter) {
  std::vector<std::string> suitable;
  for (int number = 0; number <= static_cast<int>(Link::sqrt); ++number) {
    if (const auto link = static_cast<Link>(number); link_suits(link, parameter.link)) {
      if (link_name(link) == name) {
        return link;
      }
      suitable.emplace_back(link_name(link));
    }
  }
  throw InputError(fmt::format("{} has no link '{}' (it takes {}){}", parameter.name, name, fmt::join(suitable, ", "),
                               did_you_mean(name, suitable)));
}

}  // namespace cumix
