#include "host/inference/coefficients.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <tuple>

#include "host/inference/distributions.hpp"

namespace cumix {
namespace {

std::string term_of(const Structure& structure, const Reported& entry) {
  if (entry.factor != nullptr) {
    return entry.factor->name + entry.factor->labels[entry.level];
  }
  return entry.column == Reported::intercept ? "(Intercept)" : structure.design.columns[entry.column].name;
}

}  // namespace

Vector reported_values(const Problem& problem, std::span<const double> values) {
  Vector result;
  for (const Reported& entry : problem.map.reported()) {
    result.push_back(values[entry.coefficients.front()]);
  }
  return result;
}

std::vector<Coefficient> list_coefficients(const Problem& problem, std::span<const double> values) {
  const Structure& structure = problem.structure;
  std::vector<Coefficient> coefficients;
  for (const Reported& entry : problem.map.reported()) {
    const Role& role = structure.roles[entry.predictors.front()];
    Coefficient& added = coefficients.emplace_back(
        Coefficient{entry.shared ? 0 : role.component + 1, structure.response_name(role),
                    structure.parameter(role).name, term_of(structure, entry), values[entry.coefficients.front()]});
    for (const int predictor : entry.predictors) {
      added.components.push_back(structure.roles[predictor].component + 1);
    }
    const bool prefixed = structure.families.size() > 1 && role.response != Role::gate;
    const bool everywhere = entry.shared && role.response != Role::gate && added.components.size() == structure.k();
    added.label = fmt::format("{}{}[{}]:{}", prefixed ? added.response + "." : "", added.parameter,
                              everywhere ? "shared" : fmt::format("{}", fmt::join(added.components, ",")), added.term);
    added.block = entry.factor != nullptr ? entry.factor->name : "";
  }
  constexpr const char* kinds[] = {"smooth", "random", "ridge", "lasso", "group_lasso"};
  for (const Penalty& penalty : problem.penalties) {
    for (const int parameter : penalty.parameters) {
      coefficients[parameter].penalty = kinds[static_cast<int>(penalty.term->kind)];
      coefficients[parameter].block = penalty.term->axes.empty() ? "" : penalty.term->name;
    }
  }
  return coefficients;
}

Vector match_coefficients(const Problem& problem, std::span<const Coefficient> list) {
  const Structure& structure = problem.structure;
  Vector values = problem.map.to_user(Vector(problem.map.size()));
  std::map<std::tuple<int, std::string, std::string, std::string>, double> estimates;
  for (const Coefficient& other : list) {
    for (const int component : other.components) {
      estimates.try_emplace({component, other.response, other.parameter, other.term}, other.estimate);
    }
  }
  for (const Reported& entry : problem.map.reported()) {
    for (std::size_t i = 0; i < entry.predictors.size(); ++i) {
      const Role& role = structure.roles[entry.predictors[i]];
      values[entry.coefficients[i]] = estimates[{role.component + 1, structure.response_name(role),
                                                 structure.parameter(role).name, term_of(structure, entry)}];
    }
  }
  return values;
}

void set_error(Coefficient& coefficient, double std_error, double level) {
  if (std::isfinite(std_error) && std_error > 0) {
    const double z = coefficient.estimate / std_error;
    const double half_width = std_error * central_normal_quantile(level);
    coefficient.std_error = std_error;
    coefficient.z = z;
    coefficient.p_value = std::erfc(std::fabs(z) / std::numbers::sqrt2);
    coefficient.lower = coefficient.estimate - half_width;
    coefficient.upper = coefficient.estimate + half_width;
  }
}

}  // namespace cumix
