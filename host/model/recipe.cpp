#include "host/model/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"

namespace cumix {
namespace {

Expression standardised(const Expression& value, Standardisation by) {
  return by.centre == 0 && by.scale == 1 ? value : unary(value, {Op::standardise, 0, by.centre, by.scale});
}

double median(std::vector<double>& values) {
  std::nth_element(values.begin(), values.begin() + std::ssize(values) / 2, values.end());
  return values[values.size() / 2];
}

Standardisation robust_standardisation(const Expression& y, const Scanner& scanner) {
  std::vector<double> values = scanner.spread(y, 1000);
  const double centre = median(values);
  std::erase(values, centre);
  for (double& value : values) {
    value = std::fabs(value - centre);
  }
  const double scale = values.empty() ? scanner.sums({&y, 1}, false).deviation[0] : 1.4826 * median(values);
  return {centre, scale > 0 ? scale : 1};
}

/// A condition that values in the support meet, and the same in words.
std::pair<Expression, std::string_view> support_of(Support support, const Expression& y) {
  const Expression zero = constant_expression(0);
  if (support == Support::positive) {
    return {binary(zero, y, Op::less), "values above 0"};
  }
  if (support == Support::binary) {
    return {binary(unary(y, {Op::is_level, 0, 0}), unary(y, {Op::is_level, 0, 1}), Op::either), "0 or 1"};
  }
  return {binary(binary(zero, y, Op::less_equal), binary(unary(y, {Op::floor}), y, Op::equal), Op::both),
          "whole numbers from 0 up"};
}

void check_form(const Design& design, const ResponseColumns& response, const FamilyTraits& family) {
  const bool two_outcomes = family.support == Support::binary || family.support == Support::successes;
  if (response.values.size() > (family.support == Support::successes ? 2 : 1)) {
    throw InputError(fmt::format("the response has {} columns, but family {} needs {}", response.values.size(),
                                 family.name,
                                 family.support == Support::successes ? "cbind(successes, failures)" : "one"));
  }
  for (const DesignColumn& column : response.values) {
    const Instruction& last = column.value.back();
    if (!response.text && last.op == Op::variable && design.variables[last.index].text) {
      throw InputError(fmt::format("{} is text, but the columns of cbind must be numbers", column.name));
    }
  }
  if (response.text && !two_outcomes) {
    throw InputError(fmt::format("the response {} is text (such as '{}'), but family {} needs numbers{}", response.name,
                                 response.levels.front(), family.name,
                                 response.levels.size() == 2 ? "; for two outcomes, use --family bernoulli" : ""));
  }
  if (response.text && response.levels.size() != 2) {
    throw InputError(fmt::format("the response {} has {} level{}, but family {} needs 2", response.name,
                                 response.levels.size(), response.levels.size() == 1 ? "" : "s", family.name));
  }
}

}  // namespace

Storage::Storage(const Structure& structure) {
  for (int response = 0; response < structure.families.size(); ++response) {
    for (const Family* family : structure.families[response]) {
      if (std::ranges::count(observations, std::pair(response, family)) == 0) {
        observations.emplace_back(response, family);
      }
    }
  }
}

Scaling choose_scaling(const Structure& structure, const ColumnSums& sums, const Scanner& scanner) {
  Scaling scaling = Scaling::none(structure.design);
  for (std::size_t j = 0; j < scaling.columns.size(); ++j) {
    scaling.columns[j] = {sums.mean[j], sums.deviation[j] > 0 ? sums.deviation[j] : 1};
  }
  for (std::size_t r = 0; r < scaling.responses.size(); ++r) {
    if (std::ranges::all_of(structure.roles, [&](const Role& role) {
          return role.response != r || (structure.family(role).traits.location_scale && !role.link);
        })) {
      scaling.responses[r] = robust_standardisation(structure.design.responses[r].values[0].value, scanner);
    }
  }
  return scaling;
}

Layout make_layout(const Structure& structure, const Storage& storage) {
  const auto& observations = storage.observations;
  const RowRecipe recipe = make_recipe(structure, Scaling::none(structure.design), storage);
  Layout layout{.components = structure.components,
                .grouped = !structure.group.empty(),
                .known_slot = storage.known_slot,
                .given_slots = storage.given_slots};
  for (const Role& role : structure.roles) {
    const Terms& terms = structure.terms(role);
    std::vector<int> columns = terms.columns;
    if (terms.offset) {
      columns.push_back(*terms.offset);
    }
    const int predictor = layout.add_predictor(columns);
    layout.predictors.back().link = role.link;
    if (role.response != Role::gate && role.parameter == 0) {
      const Family* family = &structure.family(role);
      const auto observation = std::ranges::find(observations, std::pair(role.response, family));
      layout.factors.push_back(
          {family, role.component, role.response, recipe.first_data(observation - observations.begin()), predictor});
    }
  }
  return layout;
}

Expression trials_of(const ResponseColumns& response) {
  const Expression& successes = response.values.front().value;
  const Expression& failures = response.values.back().value;
  if (failures.size() > successes.size() + 1) {
    Expression total(failures.begin(), failures.end() - std::ssize(successes) - 1);
    if (binary(total, successes, Op::subtract) == failures) {
      return total;
    }
  }
  return binary(successes, failures, Op::add);
}

RowRecipe make_recipe(const Structure& structure, const Scaling& scaling, const Storage& storage) {
  const Design& design = structure.design;
  RowRecipe recipe;
  for (std::size_t j = 0; j < design.columns.size(); ++j) {
    recipe.columns.push_back(standardised(design.columns[j].value, scaling.columns[j]));
  }
  recipe.columns.insert(recipe.columns.end(), storage.labels.begin(), storage.labels.end());
  for (const auto& [response, family] : storage.observations) {
    const std::vector<DesignColumn>& values = design.responses[response].values;
    Observation& observation = recipe.observations.emplace_back(
        Observation{family, standardised(values[0].value, scaling.responses[response])});
    if (values.size() == 2) {
      observation.trials = trials_of(design.responses[response]);
    }
  }
  if (design.weight) {
    recipe.weight = design.weight->value;
  }
  return recipe;
}

void check_response_forms(const Structure& structure) {
  const Storage storage(structure);
  for (const auto& [index, family] : storage.observations) {
    check_form(structure.design, structure.design.responses[index], family->traits);
  }
}

void check_responses(const Structure& structure, const Scanner& scanner, const Table& table) {
  check_response_forms(structure);
  const Storage storage(structure);
  for (const auto& [index, family] : storage.observations) {
    const ResponseColumns& response = structure.design.responses[index];
    const FamilyTraits& traits = family->traits;
    if (traits.support == Support::real) {
      continue;
    }
    const bool lacks_failures = traits.support == Support::successes && response.values.size() == 1;
    for (const DesignColumn& y : response.values) {
      const auto [condition, words] = support_of(lacks_failures ? Support::binary : traits.support, y.value);
      if (const std::optional<Offence> offence = scanner.first_failing(condition, y.value)) {
        throw InputError(fmt::format("{}: {} is {}, but family {} needs {}{}", table.place(offence->row), y.name,
                                     offence->value, traits.name, words,
                                     lacks_failures ? ", or the response cbind(successes, failures)" : ""));
      }
    }
  }
}

}  // namespace cumix
