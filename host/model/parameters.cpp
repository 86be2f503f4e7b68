#include "host/model/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>

namespace cumix {
namespace {

/// The user's predictor is centre + scale * the engine's.
Standardisation predictor_scale(const Role& role, const Scaling& scaling) {
  if (role.response == Role::gate || role.parameter > 1) {
    return {};
  }
  const Standardisation response = scaling.responses[role.response];
  return role.parameter == 0 || role.held ? response : Standardisation{std::log(response.scale), 1};
}

/// Columns such as those of `0 + f` that add up to a constant: sum_j share[j] x_j = 1.
struct HiddenIntercept {
  std::size_t last = 0;  ///< The column that completes the sum.
  Vector share;
};

/// Factors the correlations column by column, up to the first that the earlier ones determine.
std::optional<HiddenIntercept> hidden_intercept(const std::vector<int>& columns, const ColumnSums& sums) {
  const std::size_t width = sums.mean.size();
  Matrix factor(static_cast<int>(columns.size()));
  for (int j = 0; j < factor.size(); ++j) {
    factor(j, j) = 1;
  }
  for (int j = 0; j < factor.size(); ++j) {
    Vector along(columns.size());
    for (int i = 0; i < j; ++i) {
      along[i] = sums.correlation[columns[j] * width + columns[i]];
    }
    solve_lower(factor, along);
    const double unexplained = sums.correlation[columns[j] * (width + 1)] - dot(along, along);
    if (unexplained > 1e-11) {
      for (int i = 0; i < j; ++i) {
        factor(j, i) = along[i];
      }
      factor(j, j) = std::sqrt(unexplained);
      continue;
    }
    solve_lower_transposed(factor, along);
    HiddenIntercept result{static_cast<std::size_t>(j), Vector(columns.size())};
    result.share[j] = 1;
    double constant = sums.mean[columns[j]];
    for (int i = 0; i < j; ++i) {
      if (std::fabs(along[i]) > 1e-9) {
        result.share[i] = -along[i] * sums.deviation[columns[j]] / sums.deviation[columns[i]];
        constant += result.share[i] * sums.mean[columns[i]];
      }
    }
    scale(result.share, 1 / constant);
    return std::isfinite(1 / constant) ? std::optional(result) : std::nullopt;
  }
  return std::nullopt;
}

Vector evaluate(const std::vector<Affine>& rows, std::span<const double> theta) {
  Vector values(rows.size());
  std::ranges::transform(rows, values.begin(), [&](const Affine& row) { return row(theta); });
  return values;
}

}  // namespace

void Affine::add(double factor, const Affine& other) {
  constant += factor * other.constant;
  std::map<int, double> weights;
  for (const auto& [source, scale] : {std::pair<const Affine*, double>{this, 1}, {&other, factor}}) {
    for (const Term& term : source->terms) {
      weights[term.parameter] += scale * term.weight;
    }
  }
  terms.clear();
  for (const auto& [parameter, weight] : weights) {
    if (weight != 0) {
      terms.push_back({parameter, weight});
    }
  }
}

ParameterMap::ParameterMap(const Structure& structure, const Layout& layout, const Scaling& scaling,
                           const ColumnSums& sums)
    : columns_(scaling.columns) {
  for (int predictor = 0; predictor < structure.roles.size(); ++predictor) {
    add_predictor(structure, predictor, scaling, sums);
  }
  find_clusters(layout);
}

// With column j stored as (x - m_j) / s_j and the predictor as (eta - c) / f, the user's slope is b_j = f e_j / s_j and
// the intercept is b_0 = c + f e_0 - sum_j b_j m_j. Without an intercept, b_0 = 0 fixes e_0. But that ties the slopes
// to the columns' means, which is ill conditioned, so columns that add up to a constant get an intercept in the place
// of their last, and hand it on to the user's slopes.
//
// A shared slope is one parameter as it stands. A shared intercept is b_0: the first predictor that has it defines it,
// and it fixes e_0 in the others.
void ParameterMap::add_predictor(const Structure& structure, int predictor, const Scaling& scaling,
                                 const ColumnSums& sums) {
  const Role& role = structure.roles[predictor];
  const Terms& terms = structure.terms(role);
  const Standardisation own = predictors_.emplace_back(predictor_scale(role, scaling));
  const auto first = static_cast<int>(engine_.size());
  const std::size_t width = 1 + terms.columns.size() + (terms.offset ? 1 : 0);
  const auto parameter_for = [&](int column, int index, bool shared) {
    const std::tuple key{role.response, std::string(structure.parameter(role).name), role.pool, column};
    const int parameter = shared ? shared_.try_emplace(key, size()).first->second : size();
    if (parameter == size()) {
      reported_.push_back({column, shared});
    }
    reported_[parameter].predictors.push_back(predictor);
    reported_[parameter].coefficients.push_back(first + index);
    return parameter;
  };
  engine_.resize(first + width);
  user_.resize(first + width);
  const std::span<Affine> engine = std::span(engine_).subspan(first);
  const std::span<Affine> user = std::span(user_).subspan(first);

  if (role.held) {
    // The very operations that standardise the response, so that a row on a bound stays on it.
    engine[0].constant = (*role.held - own.centre) / own.scale;
    user[0].constant = *role.held;
    return;
  }
  const bool shares = std::ranges::count(terms.shared, true) > 0;
  const std::optional<HiddenIntercept> hidden =
      terms.intercept || shares ? std::nullopt : hidden_intercept(terms.columns, sums);
  bool free_intercept = hidden.has_value();
  if (terms.intercept) {
    const int parameter = parameter_for(Reported::intercept, 0, terms.shared_intercept);
    free_intercept = reported_[parameter].predictors.size() == 1;
    engine[0] = free_intercept ? Affine{0, {{parameter, 1}}} : Affine{};
    user[0] = user_[reported_[parameter].coefficients.front()];
  }
  Affine rest{own.centre};  // b_0 - f e_0
  for (int j = 0; j < terms.columns.size(); ++j) {
    const Standardisation column = columns_[terms.columns[j]];
    engine[hidden && hidden->last == j ? 0 : j + 1] = {0,
                                                       {{parameter_for(terms.columns[j], j + 1, terms.shared[j]), 1}}};
    user[j + 1].add(own.scale / column.scale, engine[j + 1]);
    rest.add(-column.centre, user[j + 1]);
  }
  if (terms.offset) {
    const Standardisation column = columns_[*terms.offset];
    engine.back().constant = column.scale / own.scale;
    user.back().constant = 1;
    rest.constant -= column.centre;
  }
  if (!free_intercept) {
    rest.add(-1, user[0]);
    engine[0].add(-1 / own.scale, rest);
    return;
  }
  rest.add(own.scale, engine[0]);
  if (!hidden) {
    user[0] = rest;
    return;
  }
  for (std::size_t j = 0; j < terms.columns.size(); ++j) {
    user[j + 1].add(hidden->share[j], rest);
  }
}

Vector ParameterMap::standardised(const Layout& layout, std::span<const double> user) const {
  Vector result(user.begin(), user.end());
  for (int predictor = 0; predictor < predictors_.size(); ++predictor) {
    const std::span<double> own = layout.coefficients_of(predictor, std::span(result));
    own[0] -= predictors_[predictor].centre;
    for (std::size_t j = 1; j < own.size(); ++j) {
      const Standardisation column = columns_[layout.columns(predictor)[j - 1]];
      own[0] += own[j] * column.centre;
      own[j] *= column.scale;
    }
    scale(own, 1 / predictors_[predictor].scale);
  }
  return result;
}

void ParameterMap::find_clusters(const Layout& layout) {
  std::vector<int> parent(size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int parameter) {
    while (parent[parameter] != parameter) {
      parameter = parent[parameter] = parent[parent[parameter]];
    }
    return parameter;
  };
  std::vector<int> member(layout.predictors.size(), -1);
  for (int predictor = 0; predictor < member.size(); ++predictor) {
    for (const Affine& row : layout.coefficients_of(predictor, std::span(engine_))) {
      for (const Affine::Term& term : row.terms) {
        member[predictor] = member[predictor] < 0 ? term.parameter : member[predictor];
        parent[root(term.parameter)] = root(member[predictor]);
      }
    }
  }
  std::map<int, ParameterCluster> by_root;
  for (int parameter = 0; parameter < size(); ++parameter) {
    std::vector<int>& parameters = by_root[root(parameter)].parameters;
    place_.push_back(static_cast<int>(parameters.size()));
    parameters.push_back(parameter);
  }
  for (int predictor = 0; predictor < member.size(); ++predictor) {
    if (member[predictor] >= 0) {
      by_root[root(member[predictor])].predictors.push_back(predictor);
    }
  }
  for (auto& entry : by_root) {
    clusters_.push_back(std::move(entry.second));
  }
}

void ParameterMap::to_engine(std::span<const double> theta, std::span<double> coefficients) const {
  std::ranges::transform(engine_, coefficients.begin(), [&](const Affine& row) { return row(theta); });
}

Vector ParameterMap::to_engine(std::span<const double> theta) const { return evaluate(engine_, theta); }

Vector ParameterMap::to_user(std::span<const double> theta) const { return evaluate(user_, theta); }

Vector ParameterMap::pull_back(std::span<const double> gradient) const {
  Vector result(size());
  for (std::size_t i = 0; i < engine_.size(); ++i) {
    for (const Affine::Term& term : engine_[i].terms) {
      result[term.parameter] += term.weight * gradient[i];
    }
  }
  return result;
}

}  // namespace cumix
