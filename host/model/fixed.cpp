#include "host/model/fixed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "host/model/groups.hpp"
#include "host/model/recipe.hpp"

namespace cumix {
namespace {

const Expression& value_of(const Structure& structure, int response) {
  return structure.design.responses[response].values[0].value;
}

Expression negated(Expression condition) { return unary(std::move(condition), {Op::is_level, 0, 0}); }

/// An empty condition is none.
void combine(Expression& condition, const Expression& operand, Op op) {
  condition = condition.empty() ? Expression(operand) : binary(std::move(condition), operand, op);
}

Expression at_mass(const Structure& structure, double value, const std::vector<bool>& unread = {}) {
  Expression all;
  for (int response = 0; response < structure.families.size(); ++response) {
    if (unread.empty() || !unread[response]) {
      combine(all, unary(value_of(structure, response), {Op::is_level, 0, value}), Op::both);
    }
  }
  return all.empty() ? constant_expression(1) : all;
}

Expression at_any_mass(const Structure& structure, const std::vector<bool>& unread = {}) {
  Expression any;
  for (const double value : structure.inflate) {
    combine(any, at_mass(structure, value, unread), Op::either);
  }
  return any;
}

bool lacks_bounds(const Role& role) { return role.held && std::isnan(*role.held); }

bool has_fixed(const Structure& structure) {
  return std::ranges::any_of(structure.roles, [](const Role& role) { return role.held.has_value(); });
}

bool same_uniforms(const Structure& structure, int a, int b) {
  for (int response = 0; response < structure.families.size(); ++response) {
    const std::vector<const Family*>& families = structure.families[response];
    if (!families[a]->traits.fixed || !families[b]->traits.fixed ||
        structure.bounds(a, response) != structure.bounds(b, response)) {
      return false;
    }
  }
  return true;
}

}  // namespace

Expression claimed_rows(const Structure& structure, const std::vector<bool>& unread) {
  return structure.exclusive() ? at_any_mass(structure, unread) : constant_expression(0);
}

Expression unclaimed_rows(const Structure& structure, const std::vector<bool>& unread) {
  return negated(claimed_rows(structure, unread));
}

Expression possible_rows(const Structure& structure, int component) {
  if (component >= structure.k()) {
    return at_mass(structure, structure.inflate[component - structure.k()]);
  }
  Expression all = unclaimed_rows(structure);
  for (int response = 0; response < structure.families.size(); ++response) {
    if (structure.families[response][component]->traits.fixed) {
      const auto [lower, upper] = structure.bounds(component, response);
      combine(all, binary(constant_expression(lower), value_of(structure, response), Op::less_equal), Op::both);
      combine(all, binary(value_of(structure, response), constant_expression(upper), Op::less_equal), Op::both);
    }
  }
  return all;
}

double share_off_masses(const Structure& structure, const RowSource& source, const Expression& keep, int threads) {
  if (structure.inflate.empty()) {
    return 1;
  }
  const Row off = Scanner(source, binary(negated(at_any_mass(structure)), keep, Op::both), threads).count();
  if (off == 0) {
    throw InputError("every row equals a value of --inflate, which leaves nothing for the other components to fit");
  }
  return static_cast<double>(off) / static_cast<double>(Scanner(source, keep, threads).count());
}

Ranges wanted_ranges(const Structure& structure, const Scanner& unclaimed) {
  Ranges ranges;
  const bool wanted = std::ranges::any_of(structure.roles, lacks_bounds);
  for (int response = 0; wanted && response < structure.families.size(); ++response) {
    const ColumnSums sums = unclaimed.sums({&value_of(structure, response), 1}, false);
    ranges.emplace_back(sums.minimum[0], sums.maximum[0]);
  }
  return ranges;
}

void set_bounds(Structure& structure, const Ranges& ranges) {
  for (Role& role : structure.roles) {
    if (!lacks_bounds(role)) {
      continue;
    }
    if (ranges.empty() || ranges[role.response].first == ranges[role.response].second) {
      throw InputError(
          fmt::format("family uniform takes its bounds from the response, but {}; give them, as in uniform(0,10)",
                      ranges.empty() ? "there is none to fit" : "that has only one value"));
    }
    role.held = role.parameter == 0 ? ranges[role.response].first : ranges[role.response].second;
  }
  for (int a = 0; a < structure.k(); ++a) {
    for (int b = 0; b < a; ++b) {
      if (same_uniforms(structure, a, b)) {
        throw InputError(
            fmt::format("components {} and {} are the same uniform distribution; name a family for each, as in "
                        "--family normal,uniform",
                        b + 1, a + 1));
      }
    }
  }
}

void check_possible(const Structure& structure, const Table& table, const RowSource& source, const Expression& keep,
                    int threads, bool grouped) {
  if (!has_fixed(structure)) {
    return;
  }
  std::vector<Expression> conditions;
  Expression any;
  for (int k = 0; k < structure.components; ++k) {
    if (const Expression own = possible_rows(structure, k); std::ranges::count(conditions, own) == 0) {
      combine(any, conditions.emplace_back(own), Op::either);
    }
  }
  if (const std::optional<Offence> offence =
          Scanner(source, keep, threads).first_failing(any, value_of(structure, 0))) {
    const std::string row =
        structure.families.size() > 1
            ? "the responses are"
            : fmt::format("{} is {},", structure.design.responses[0].values[0].name, offence->value);
    throw InputError(
        fmt::format("{}: {} outside the bounds of every uniform component, so no component can explain the row; widen "
                    "the bounds, or add "
                    "another family",
                    table.place(offence->row), row));
  }
  if (const std::optional<Row> row =
          grouped ? first_conflict_in_groups(table, structure.group, source, keep, conditions) : std::nullopt) {
    throw InputError(fmt::format(
        "{}: a group has one component, but none can explain both this row and the earlier ones of its group of {}; {}",
        table.place(*row), structure.group,
        structure.exclusive() ? "in a continuous model, all rows of a group or none must equal a value of --inflate"
                              : "widen the uniform bounds"));
  }
}

void check_known(const Structure& structure, const Expression& known, const std::string& name, const Scanner& scanner,
                 const Table& table) {
  const int components = has_fixed(structure) ? structure.components : 0;
  for (int k = 0; k < components; ++k) {
    const Expression other = negated(unary(known, {Op::is_level, 0, k + 1.0}));
    if (const std::optional<Offence> offence =
            scanner.first_failing(binary(possible_rows(structure, k), other, Op::either), known)) {
      throw InputError(fmt::format(
          "{}: {} gives the row to component {}, which cannot explain it: {}", table.place(offence->row), name, k + 1,
          k >= structure.k() ? fmt::format("that is the point mass at {}", structure.inflate[k - structure.k()])
                             : "the row is at a point mass, or outside the component's bounds"));
    }
  }
}

void check_trials(const Structure& structure, const Scanner& scanner, const Table& table) {
  const double highest = structure.inflate.empty() ? 0 : std::ranges::max(structure.inflate);
  for (int response = 0; highest > 0 && response < structure.families.size(); ++response) {
    const ResponseColumns& counts = structure.design.responses[response];
    if (structure.families[response].empty() || structure.families[response][0]->traits.support != Support::successes) {
      continue;
    }
    const Expression trials = counts.values.size() == 2 ? trials_of(counts) : constant_expression(1);
    if (const std::optional<Offence> offence =
            scanner.first_failing(negated(binary(trials, constant_expression(highest), Op::less)), trials)) {
      throw InputError(fmt::format("{}: --inflate puts a point mass at {} successes, but the row's trials are only {}",
                                   table.place(offence->row), highest, offence->value));
    }
  }
}

}  // namespace cumix
