#include "tests/engine/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace cumix::testing {
namespace {

class Draws {
 public:
  double between(double low, double high) { return static_cast<float>(low + (high - low) * key_.uniform(next_++)); }

  /// A response in the support of all the families, and its trials.
  std::pair<double, double> response(const std::vector<std::string>& families) {
    Support narrowest = Support::real;
    for (const std::string& name : families) {
      narrowest = std::max(narrowest, family_named(name).traits.support);
    }
    const double trials = narrowest == Support::successes ? std::floor(between(1, 12)) : 1;
    if (narrowest < Support::count) {
      return {between(narrowest == Support::real ? -3 : 0.05, narrowest == Support::unit ? 0.98 : 3), trials};
    }
    return {std::floor(between(0, narrowest == Support::count ? 12 : trials + 0.999)), trials};
  }

 private:
  RandomKey key_{2024};
  std::uint64_t next_ = 0;
};

int slot_of(RowRecipe& recipe, const Family& family, int y) {
  std::size_t index = 0;
  while (index < recipe.observations.size() &&
         (recipe.observations[index].family != &family || recipe.observations[index].y != variable(y))) {
    ++index;
  }
  if (index == recipe.observations.size()) {
    recipe.observations.push_back({&family, variable(y), variable(y + 1)});
  }
  return recipe.first_data(index);
}

}  // namespace

const Family& family_named(std::string_view name) {
  for (const Family& family : builtin_families()) {
    if (family.traits.name == name) {
      return family;
    }
  }
  throw std::invalid_argument(std::string(name));
}

std::size_t VectorSource::chunk_count() const { return divide_up<Row>(columns[0].size(), chunk_rows); }

Chunk VectorSource::chunk(std::size_t index) const {
  const Row first = static_cast<Row>(index) * chunk_rows;
  Chunk result{first, std::min<Row>(chunk_rows, columns[0].size() - first)};
  for (const std::vector<double>& column : columns) {
    result.columns.push_back({column.data() + first});
  }
  return result;
}

Expression variable(int index) { return {{Op::variable, index}}; }

Problem::Problem(const Shape& shape, int sets) {
  Draws draws;
  const auto add_column = [&](double low, double high) {
    std::ranges::generate(source.columns.emplace_back(shape.rows), [&] { return draws.between(low, high); });
    return variable(static_cast<int>(source.columns.size()) - 1);
  };
  recipe.rows = shape.rows;
  for (int j = 0; j < shape.columns + shape.spare_columns; ++j) {
    recipe.columns.push_back(add_column(-1.5, 1.5));
  }
  std::vector<std::vector<std::string>> responses{shape.families};
  if (!shape.second_response.empty()) {
    responses.emplace_back(shape.families.size(), shape.second_response);
  }
  for (const std::vector<std::string>& families : responses) {
    std::vector<double> y(shape.rows);
    std::vector<double> trials(shape.rows);
    for (Row row = 0; row < shape.rows; ++row) {
      std::tie(y[row], trials[row]) = draws.response(families);
    }
    source.columns.insert(source.columns.end(), {y, trials});
  }
  if (shape.weighted) {
    recipe.weight = add_column(0.25, 3);
  }

  std::vector<int> all(shape.columns);
  std::iota(all.begin(), all.end(), 0);
  std::vector<int> gate = all;
  std::erase_if(gate, [&](int column) { return !shape.all_linear && column % 2 == 1; });
  layout.components = static_cast<int>(shape.families.size());
  for (int k = 0; k < layout.components; ++k) {
    std::vector<int> location = all;
    std::erase_if(location, [&](int column) { return !shape.all_linear && k == 0 && column == all.back(); });
    for (int r = 0; r < responses.size(); ++r) {
      const Family& family = family_named(responses[r][k]);
      layout.factors.push_back(
          {&family, k, r, slot_of(recipe, family, static_cast<int>(width()) + 2 * r), layout.add_predictor(location)});
      for (int j = 1; j < family.traits.parameter_count; ++j) {
        layout.add_predictor(shape.all_linear ? all : std::vector<int>{});
      }
    }
  }
  for (int k = 0; k < layout.components; ++k) {
    layout.add_predictor(k == 0 ? std::vector<int>{} : gate);
  }

  const double slope = 0.6 / std::sqrt(shape.columns + 1);
  for (int set = 0; set < sets; ++set) {
    for (int predictor = 0; predictor < layout.predictors.size(); ++predictor) {
      coefficients.push_back(predictor == layout.first_logit() ? 0 : draws.between(-0.5, 1));
      std::generate_n(std::back_inserter(coefficients), layout.columns(predictor).size(),
                      [&] { return draws.between(-slope, slope); });
    }
  }
}

void Problem::spread_levels(int slot, int levels) {
  for (double& value : source.columns[slot]) {
    value = std::clamp(std::floor((value + 1.2) / 2.7 * levels), -1.0, levels - 1.0);
  }
}

void Problem::add_indexed(int predictor, int level_slot, int value_slot, int levels) {
  const bool last = predictor + 1 == layout.predictors.size();
  const int first = last ? layout.coefficients : layout.predictors[predictor + 1].first_coefficient;
  layout.predictors[predictor].indexed.push_back({level_slot, value_slot, levels, first});
  for (Predictor& later : std::span(layout.predictors).subspan(predictor + 1)) {
    later.first_coefficient += levels;
    std::ranges::for_each(later.indexed, [&](IndexedTerm& term) { term.first_coefficient += levels; });
  }
  Draws draws;
  for (Row set = std::ssize(coefficients) / layout.coefficients - 1; set >= 0; --set) {
    const auto added = coefficients.insert(coefficients.begin() + set * layout.coefficients + first, levels, 0);
    std::generate_n(added, levels, [&] { return draws.between(-0.5, 0.25 + 0.03 * predictor); });
  }
  layout.coefficients += levels;
}

void Problem::add_network(const Network& network, const std::vector<int>& widths) {
  const int before = layout.coefficients;
  layout.add_network(network, widths);
  Draws draws;
  for (Row set = std::ssize(coefficients) / before; set > 0; --set) {
    std::vector<double> added;
    for (const Layer& layer : layout.networks.back().layers) {
      const double bound = 1.2 / std::sqrt(layer.inputs);
      std::generate_n(std::back_inserter(added), layer.units * (1 + layer.inputs),
                      [&] { return draws.between(-bound, bound); });
    }
    coefficients.insert_range(coefficients.begin() + set * before, added);
  }
}

void Problem::group(const std::vector<Row>& sizes) {
  layout.grouped = true;
  std::vector<int> constant = layout.columns(static_cast<int>(layout.predictors.size()) - 1);
  for (const Predictor& logit : std::span(layout.predictors).last(layout.components)) {
    for (const IndexedTerm& term : logit.indexed) {
      constant.push_back(term.level_slot);
      constant.push_back(term.value_slot == IndexedTerm::none ? term.level_slot : term.value_slot);
    }
  }
  if (recipe.weight) {
    constant.push_back(static_cast<int>(source.columns.size()) - 1);
  }
  if (layout.known_slot >= 0) {
    constant.push_back(layout.known_slot);
  }
  for (int k = 0; layout.given_slots >= 0 && k < layout.components; ++k) {
    constant.push_back(layout.given_slots + k);
  }
  group_starts = {0};
  for (Row first = 0; first < recipe.rows; first = group_starts.back()) {
    group_starts.push_back(std::min(recipe.rows, first + sizes[(group_starts.size() - 1) % sizes.size()]));
    for (const int index : constant) {
      std::vector<double>& column = source.columns[index];
      std::fill(column.begin() + first + 1, column.begin() + group_starts.back(), column[first]);
    }
  }
}

}  // namespace cumix::testing
