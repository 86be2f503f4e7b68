#include "host/model/penalties.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace cumix {
namespace {

/// Empty for a term that the gate's baseline leaves to the others.
std::vector<int> parameters_of(const PenalisedTerm& term, int predictor, const Layout& layout,
                               const ParameterMap& map) {
  const Predictor& own = layout.predictors[predictor];
  std::map<int, int> slopes;
  for (const int column : layout.columns(predictor)) {
    slopes.emplace(column, own.first_coefficient + 1 + static_cast<int>(slopes.size()));
  }
  std::vector<int> parameters;
  for (int j = 0; j < term.scales.size(); ++j) {
    const int coefficient = term.indexed ? own.indexed[*term.indexed].first_coefficient + j : slopes[term.columns[j]];
    for (const Affine::Term& only : map.engine()[coefficient].terms) {
      parameters.push_back(only.parameter);
    }
  }
  return parameters;
}

void add_matrices(Penalty& penalty) {
  const auto size = static_cast<int>(penalty.parameters.size());
  Matrix total(penalty.term->roots.empty() ? 0 : size);
  for (const std::vector<Vector>& root : penalty.term->roots) {
    Matrix& matrix = penalty.matrices.emplace_back(size);
    for (int j = 0; j < size; ++j) {
      for (const Vector& row : root) {
        add_scaled(matrix.column(j).first(row[j] == 0 ? 0 : size), row[j], row);
      }
      add_scaled(total.column(j), 1, matrix.column(j));
    }
  }
  const Vector eigenvalues = total.size() > 0 ? eigen_decompose(total) : Vector();
  for (int j = 0; j < total.size() && eigenvalues[j] <= 1e-14 * eigenvalues.back(); ++j) {
    penalty.null_space.emplace_back(total.column(j).begin(), total.column(j).end());
  }
}

void add_groups(Penalty& penalty) {
  std::map<int, std::vector<int>> groups;
  for (std::size_t j = 0; j < penalty.parameters.size() && penalty.term->sparse(); ++j) {
    groups[penalty.term->groups[j]].push_back(penalty.parameters[j]);
  }
  for (auto& entry : groups) {
    penalty.groups.push_back(std::move(entry.second));
  }
}

}  // namespace

std::vector<Penalty> find_penalties(const Structure& structure, const Layout& layout, const ParameterMap& map) {
  std::vector<Penalty> penalties;
  std::map<int, std::size_t> by_first_parameter;
  std::map<const PenalisedTerm*, std::vector<int>> in_gate;
  for (int predictor = 0; predictor < structure.roles.size(); ++predictor) {
    for (const PenalisedTerm& term : structure.terms(structure.roles[predictor]).penalised) {
      std::vector<int> parameters = parameters_of(term, predictor, layout, map);
      if (parameters.empty()) {
        continue;
      }
      const auto [known, fresh] = by_first_parameter.try_emplace(parameters[0], penalties.size());
      if (fresh) {
        const bool mirrored = predictor >= layout.first_logit() && !map.reported()[parameters[0]].shared;
        if (mirrored && structure.symmetric_gate()) {
          in_gate[&term].push_back(static_cast<int>(penalties.size()));
        }
        Penalty& penalty = penalties.emplace_back(Penalty{&term, {}, std::move(parameters)});
        penalty.unit = map.scale_of(predictor);
        add_matrices(penalty);
        add_groups(penalty);
      }
      penalties[known->second].predictors.push_back(predictor);
    }
  }
  for (const auto& entry : in_gate) {
    for (const int index : entry.second) {
      penalties[index].siblings = entry.second;
      penalties[index].share = 1 - 1.0 / structure.components;
    }
  }
  return penalties;
}

}  // namespace cumix
