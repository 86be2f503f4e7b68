#include "host/inference/coefficients.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <tuple>

#include <ranges>
#include "host/formula/networks.hpp"
#include "host/inference/distributions.hpp"
#include "host/model/joint_forms.hpp"

namespace cumix {
namespace {

std::string term_of(const Structure& structure, const Reported& entry) {
  if (entry.factor != nullptr) {
    return entry.factor->name + entry.factor->labels[entry.level];
  }
  return entry.column == Reported::intercept ? "(Intercept)" : structure.design.columns[entry.column].name;
}

CoefficientKey key_of(int component, std::string response, const std::string& parameter, const std::string& term) {
  if (const std::size_t comma = response.find(','); parameter == "rho" && comma != std::string::npos) {
    response = std::min(response, response.substr(comma + 1) + "," + response.substr(0, comma));
  }
  return {component, std::move(response), parameter, term};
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
  for (const Reported& entry : problem.map.reported() | std::views::take(problem.map.structured())) {
    const Role& role = structure.roles[entry.predictors.front()];
    Coefficient& added = coefficients.emplace_back(
        Coefficient{entry.shared ? 0 : role.component + 1, structure.response_name(role),
                    structure.parameter(role).name, term_of(structure, entry), values[entry.coefficients.front()]});
    for (const int predictor : entry.predictors) {
      added.components.push_back(structure.roles[predictor].component + 1);
    }
    added.components.erase(std::ranges::unique(added.components).begin(), added.components.end());
    const bool everywhere = entry.shared && role.response != Role::gate && added.components.size() == structure.k();
    added.label = fmt::format("{}[{}]:{}", structure.qualified_name(role),
                              everywhere ? "shared" : fmt::format("{}", fmt::join(added.components, ",")), added.term);
    added.block = entry.factor != nullptr ? entry.factor->name : "";
  }
  constexpr const char* kinds[] = {"smooth", "random", "kernel", "ridge", "lasso", "group_lasso"};
  for (const Penalty& penalty : problem.penalties) {
    for (const int parameter : penalty.parameters) {
      coefficients[parameter].penalty = kinds[static_cast<int>(penalty.term->kind)];
      coefficients[parameter].block = penalty.term->axes.empty() ? "" : penalty.term->name;
    }
  }
  return coefficients;
}

std::vector<NetworkFit> list_networks(const Problem& problem) {
  const Structure& structure = problem.structure;
  std::vector<NetworkFit> list;
  for (const auto& [network, index] : std::views::zip(problem.layout.networks, problem.layout.shapes)) {
    const NetworkShape& shape = structure.design.networks[index];
    NetworkFit& own = list.emplace_back(NetworkFit{shape.name,
                                                   {},
                                                   shape.widths,
                                                   std::string(activation_names[static_cast<int>(shape.activation)]),
                                                   shape.bias,
                                                   shape.dropout.value_or(0),
                                                   shape.decay.value_or(0)});
    std::ranges::for_each(network.inputs,
                          [&](int input) { own.inputs.push_back(structure.design.columns[input].name); });
    own.weights = std::ranges::count_if(problem.map.reported(), [&](const Reported& entry) {
      const int place = entry.coefficients[0] - network.first_coefficient();
      return place >= 0 && place < network.coefficients();
    });
    for (const int predictor : network.predictors) {
      const Role& role = structure.roles[predictor];
      const std::string name = fmt::format("{}[{}]", structure.qualified_name(role), role.component + 1);
      own.outputs.insert(own.outputs.end(), std::ranges::contains(own.outputs, name) ? 0 : 1, name);
    }
  }
  return list;
}

std::map<CoefficientKey, const Coefficient*> by_key(std::span<const Coefficient> list) {
  std::map<CoefficientKey, const Coefficient*> all;
  for (const Coefficient& own : list) {
    for (const int component : own.components) {
      all.try_emplace(key_of(component, own.response, own.parameter, own.term), &own);
    }
  }
  return all;
}

Vector match_coefficients(const Problem& problem, std::span<const Coefficient> list) {
  const Structure& structure = problem.structure;
  Vector values = problem.map.to_user(Vector(problem.map.size()));
  const auto estimates = by_key(list);
  for (const Reported& entry : problem.map.reported() | std::views::take(problem.map.structured())) {
    double estimate = 0;  // A component that the list lacks has what it shares with the one before it.
    for (std::size_t i = 0; i < entry.predictors.size(); ++i) {
      const Role& role = structure.roles[entry.predictors[i]];
      const auto found = estimates.find(key_of(role.component + 1, structure.response_name(role),
                                               structure.parameter(role).name, term_of(structure, entry)));
      values[entry.coefficients[i]] = estimate = found != estimates.end() ? found->second->estimate : estimate;
    }
  }
  return values;
}

Vector coefficient_gradient(const Problem& problem, const Vector& theta, int parameter) {
  Vector gradient(theta.size());
  for (const Affine::Term& term : problem.map.user()[problem.map.reported()[parameter].coefficients[0]].terms) {
    gradient[term.parameter] += term.weight;
  }
  problem.manifold.to_frame(theta, gradient);
  return gradient;
}

std::vector<Ellipsoid> list_ellipsoids(const Problem& problem, std::span<const double> values) {
  const ModelLayout& layout = problem.layout;
  const auto at = [&](int predictor) { return values[layout.intercept(predictor)]; };
  std::vector<Ellipsoid> ellipsoids;
  for (const auto& [k, vector] :
       std::views::cartesian_product(std::views::iota(0, problem.k()), problem.structure.vectors)) {
    const Members members = layout.members(k, vector);
    if (vector.kind == VectorKind::direction &&
        !std::isfinite(natural_locations(layout, vector.kind, members, values)[0])) {
      throw InputError(fmt::format("the mean direction of component {} is zero; give it some mu", k + 1));
    }
    if (!vector.elliptical() || layout.joint_of(vector.first) == nullptr) {
      continue;
    }
    if (vector.correlated() && std::isnan(Ellipse(layout, members, values).log_volume())) {
      throw InputError(
          fmt::format("the correlations of component {} are not those of a positive definite matrix", k + 1));
    }
    Ellipsoid& own = ellipsoids.emplace_back(Ellipsoid{k + 1});
    for (int j = 0; j < vector.dimension; ++j) {
      own.responses.push_back(problem.structure.design.responses[vector.first + j].name);
      own.mean.insert(own.mean.end(), layout.is_constant(members.first) ? 1 : 0, at(members.location(j)));
      own.sd.push_back(std::exp(at(members.scale(j))));
      for (int i = 0; i < vector.dimension && vector.correlated(); ++i) {
        own.correlation.push_back(i == j ? 1 : std::tanh(at(members.rho(std::max(i, j), std::min(i, j)))));
      }
    }
  }
  return ellipsoids;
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
