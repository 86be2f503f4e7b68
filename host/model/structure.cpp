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

const Family& find_family(std::string_view name) {
  std::vector<std::string> known;
  for (const Family& family : builtin_families()) {
    if (family.traits.name == name) {
      return family;
    }
    known.emplace_back(family.traits.name);
  }
  if (known.emplace_back(uniform_family().traits.name) == name) {
    return uniform_family();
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

void Structure::set_design(Design compiled) {
  design = std::move(compiled);
  const std::span<Role> logits = std::span(roles).last(components);
  const auto like_last = [&](const Role& role) { return role.terms == logits.back().terms; };
  logits[0].terms = Role::baseline;
  if (!terms(logits.back()).penalised.empty() && std::ranges::all_of(logits.subspan(1), like_last)) {
    logits[0].terms = logits.back().terms;
  }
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

std::string_view link_name(Link link) {
  constexpr std::string_view names[] = {"identity", "log", "logit", "probit", "cloglog", "inverse", "sqrt"};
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
