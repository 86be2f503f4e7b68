#include "host/model/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <array>
#include <ranges>
#include "cumix/error.hpp"
#include "host/model/fixed.hpp"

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

Observed observed_by(const Structure& structure, int component, int response) {
  const Family* const family = structure.families[response][component];
  const std::vector<double>& masses = structure.inflate;
  const auto mass =
      component < structure.k() ? -1 : std::ranges::find(masses, masses[component - structure.k()]) - masses.begin();
  return {response, family, static_cast<int>(mass), family->traits.columns > 1 ? 0 : -1};
}

/// Whether a form is to give the vector's density. That leaves each training step to the host, so with a network only
/// those that need one have it.
bool is_joint(const Structure& structure, const ModelLayout& layout, const VectorResponse& vector) {
  if (vector.kind == VectorKind::poisson || (vector.kind == VectorKind::bernoulli && !structure.inflate.empty())) {
    return false;
  }
  if (structure.neural() && !vector.correlated() && vector.kind != VectorKind::student &&
      vector.kind != VectorKind::direction) {
    return false;
  }
  for (int k = 0; k < structure.k(); ++k) {
    const Members members = layout.members(k, vector);
    const int last = members.location(vector.dimension) - 1;
    if (!layout.is_constant(last) || layout.predictors[last].link || layout.predictors[members.first].link) {
      return false;
    }
  }
  return true;
}

void add_vector(const Structure& structure, const VectorResponse& vector, ModelLayout& layout) {
  for (int k = 0; k < structure.k() && vector.kind == VectorKind::multinomial; ++k) {
    layout.softmaxes.push_back({layout.members(k, vector).first, vector.dimension});
  }
  if (!is_joint(structure, layout, vector)) {
    return;
  }
  using Kind = FormShape::Kind;
  const int first_data = layout.factor(0, vector.first).first_data;
  const int stride = layout.factor(0, vector.last()).first_data -
                     layout.factor(0, std::max(vector.first, vector.last() - 1)).first_data;
  // With counts, the form also adds up the constant that each level stores.
  const bool whole = structure.has_trials(vector.first);
  Joint joint{vector.kind,
              vector.first,
              {vector.correlated()   ? Kind::triangular
               : vector.elliptical() ? Kind::diagonal
                                     : Kind::linear,
               vector.dimension * (whole ? stride : 1), first_data, whole ? 1 : stride}};
  for (int k = 0; k < structure.k(); ++k) {
    joint.components.push_back(layout.members(k, vector));
    joint.moving = joint.moving || !layout.is_constant(joint.components.back().first);
  }
  layout.joints.push_back(std::move(joint));
}

void add_networks(const Structure& structure, ModelLayout& layout) {
  std::vector<Network> networks(structure.design.networks.size());
  for (int predictor = 0; predictor < structure.roles.size(); ++predictor) {
    const Role& role = structure.roles[predictor];
    for (const NeuralTerm& term : structure.terms(role).networks) {
      // The baseline of a symmetric gate has the terms of the others only for their penalties.
      if (role.response != Role::gate || role.component >= structure.k() ||
          role.component % (structure.k() / structure.ensemble) > 0) {
        networks[term.network].inputs = term.inputs;
        networks[term.network].predictors.push_back(predictor);
      }
    }
  }
  double weights = 0;
  for (int index = 0; index < networks.size(); ++index) {
    const NetworkShape& shape = structure.design.networks[index];
    Network& network = networks[index];
    if (network.predictors.empty()) {
      continue;
    }
    auto inputs = static_cast<double>(network.inputs.size());
    for (const int width : shape.widths) {
      weights += width * (1 + std::exchange(inputs, width));
    }
    weights += static_cast<double>(network.predictors.size()) * (1 + inputs);
    if (weights > max_weights) {
      throw InputError(
          fmt::format("the networks would have over {} weights, which is the limit; use fewer units", max_weights));
    }
    network.activation = shape.activation;
    network.dropout = shape.dropout.value_or(0);
    layout.add_network(std::move(network), shape.widths);
    layout.shapes.push_back(index);
  }
}

}  // namespace

std::optional<double> stand_in_response(const FamilyTraits& family) {
  return family.continuous() && family.support != Support::real ? std::optional(0.5) : std::nullopt;
}

Storage::Storage(const Structure& structure) {
  for (int response = 0; response < structure.families.size(); ++response) {
    for (int k = 0; k < structure.families[response].size(); ++k) {
      if (Observed own = observed_by(structure, k, response);
          !std::ranges::contains(observations | std::views::reverse, own)) {
        for (int j = 0; j < own.family->traits.columns; ++j, ++own.column) {
          observations.push_back(own);
        }
      }
    }
  }
}

Scaling choose_scaling(const Structure& structure, const ColumnSums& sums, const Scanner& scanner) {
  Scaling scaling = Scaling::none(structure.design);
  for (std::size_t j = 0; j < scaling.columns.size(); ++j) {
    scaling.columns[j] = {sums.mean[j], sums.deviation[j] > 0 ? sums.deviation[j] : 1};
  }
  for (const Terms& terms : structure.design.terms) {
    for (const IndexedFactor& factor : terms.indexed) {
      scaling.columns[factor.level_column] = {};
      if (factor.binned) {
        scaling.columns[factor.by_column.value()] = {};
      }
    }
    for (const NeuralTerm& term : terms.networks) {
      std::ranges::for_each(term.inputs, [&](int input) { scaling.columns[input] = {}; });
    }
    for (const PenalisedTerm& term :
         std::array{std::span(terms.penalised), std::span(terms.stand_ins)} | std::views::join) {
      for (std::size_t j = 0; j < term.columns.size(); ++j) {
        scaling.columns[term.columns[j]].scale = term.scales[j];
      }
      if (const std::optional<int> by = term.indexed ? terms.indexed[term.indexed.value()].by_column : std::nullopt) {
        scaling.columns[*by] = {0, term.scales[0]};
      }
    }
  }
  for (std::size_t r = 0; r < scaling.responses.size(); ++r) {
    if (std::ranges::all_of(structure.roles, [&](const Role& role) {
          return role.response != r || role.held || (structure.family(role).traits.location_scale && !role.link);
        })) {
      scaling.responses[r] = robust_standardisation(structure.design.responses[r].values[0].value, scanner);
    }
  }
  return scaling;
}

ModelLayout make_layout(const Structure& structure, const Storage& storage) {
  const auto& observations = storage.observations;
  const RowRecipe recipe = make_recipe(structure, Scaling::none(structure.design), storage);
  ModelLayout layout{{.components = structure.components,
                      .gate = structure.gate,
                      .exclusive = structure.exclusive() ? structure.components - structure.k() : 0,
                      .grouped = !structure.group.empty(),
                      .known_slot = storage.known_slot,
                      .given_slots = storage.given_slots,
                      .entropy = structure.components > 1 ? structure.entropy : 0,
                      .ensemble = structure.ensemble,
                      .masses = structure.components - structure.k()}};
  for (const Role& role : structure.roles) {
    const Terms& terms = structure.terms(role);
    std::vector<int> columns = terms.columns;
    if (terms.offset) {
      columns.push_back(*terms.offset);
    }
    const int predictor = layout.add_predictor(columns);
    layout.predictors.back().link = role.link;
    for (const IndexedFactor& factor : terms.indexed) {
      layout.add_indexed(factor.level_column, factor.by_column.value_or(IndexedTerm::none),
                         static_cast<int>(factor.labels.size()), factor.binned);
    }
    if (role.response != Role::gate && role.parameter == 0) {
      const Family* family = &structure.family(role);
      const auto observation = std::ranges::find(observations, observed_by(structure, role.component, role.response));
      layout.factors.push_back(
          {family, role.component, role.response, recipe.first_data(observation - observations.begin()), predictor});
    }
  }
  add_networks(structure, layout);
  for (const VectorResponse& vector : structure.vectors) {
    add_vector(structure, vector, layout);
  }
  return layout;
}

ModelLayout given_covariates(ModelLayout layout, const Structure& structure) {
  layout.first_given = structure.covariates > 0 ? std::optional(structure.outcomes()) : std::nullopt;
  return layout;
}

double row_coefficients(const Layout& layout) {
  double count = layout.coefficients;
  for (const Predictor& predictor : layout.predictors) {
    std::ranges::for_each(predictor.indexed, [&](const IndexedTerm& term) { count += 10 - term.levels; });
  }
  return count;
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
  for (const auto& [response, family, mass, column] : storage.observations) {
    const std::vector<DesignColumn>& values = design.responses[response].values;
    if (column >= 0) {
      recipe.observations.push_back({&coordinate_family(), values[column].value});
      continue;
    }
    Observation& observation = recipe.observations.emplace_back(
        Observation{family, standardised(values[0].value, scaling.responses[response])});
    if (mass >= 0) {
      // Standardising multiplies a density by the scale. With that factor here too, all rows share one Jacobian.
      observation.trials = binary(unary(values[0].value, {Op::is_level, 0, structure.inflate[mass]}),
                                  constant_expression(scaling.responses[response].scale), Op::multiply);
    } else if (values.size() == 2) {
      observation.trials = trials_of(design.responses[response]);
    } else if (const std::optional<double> stand_in = stand_in_response(family->traits);
               stand_in && structure.exclusive()) {
      observation.y = binary(binary(unclaimed_rows(structure), observation.y, Op::multiply),
                             binary(claimed_rows(structure), constant_expression(*stand_in), Op::multiply), Op::add);
    }
  }
  if (design.weight) {
    recipe.weight = design.weight->value;
  }
  return recipe;
}

}  // namespace cumix
