#include "host/model/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>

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
  for (const Term& term : other.terms) {
    terms.push_back({term.parameter, factor * term.weight});
  }
  if (!std::ranges::is_sorted(terms, {}, &Term::parameter)) {
    std::ranges::stable_sort(terms, {}, &Term::parameter);
  }
  for (std::size_t i = 1; i < terms.size(); ++i) {
    if (terms[i].parameter == terms[i - 1].parameter) {
      terms[i].weight += std::exchange(terms[i - 1].weight, 0);
    }
  }
  std::erase_if(terms, [](const Term& term) { return term.weight == 0; });
}

// With column j stored as (x - m_j) / s_j and the predictor as (eta - c) / f, the user's slope is b_j = f e_j / s_j and
// the intercept is b_0 = c + f e_0 - sum_j b_j m_j. Without an intercept, b_0 = 0 fixes e_0. But that ties the slopes
// to the columns' means, which is ill conditioned, so columns or levels that add up to a constant get an intercept in
// the place of one of them, and hand it on to the user's slopes.
//
// A shared slope is one parameter as it stands. A shared intercept is b_0: the first predictor that has it defines it,
// and it fixes e_0 in the others.
//
// The baseline of a symmetric gate has only its penalised slopes. Its e_0 is 0, and the b_0 that follows is taken from
// those of the other logits.
class ParameterMap::Builder {
 public:
  Builder(ParameterMap& map, const Structure& structure, const Scaling& scaling, const ColumnSums& sums)
      : map_(map),
        structure_(structure),
        scaling_(scaling),
        sums_(sums),
        leaders_(structure.leaders()),
        parameters_(map.engine_.size()) {}

  void add_predictor(const Layout& layout, int predictor) {
    predictor_ = predictor;
    first_ = layout.predictors[predictor].first_coefficient;
    leader_ = leaders_[predictor] < 0 ? -1 : layout.predictors[leaders_[predictor]].first_coefficient;
    engine_ = all_coefficients_of(layout, predictor, std::span(map_.engine_));
    user_ = all_coefficients_of(layout, predictor, std::span(map_.user_));
    own_ = map_.predictors_.emplace_back(predictor_scale(role(), scaling_));
    if (const std::optional<double>& held = role().held) {
      // The very operations that standardise the response, so that a row on a bound stays on it.
      engine_[0].constant = (*held - own_.centre) / own_.scale;
      user_[0].constant = *held;
    } else if (role().response == Role::gate && role().component == 0) {
      add_baseline();
    } else {
      add_free_predictor();
    }
  }

  /// Its inputs standardise themselves, so only its outputs have a scale. Their biases would repeat the intercepts.
  void add_network(const Network& network, bool biased) {
    for (const Layer& layer : network.layers) {
      const bool hidden = &layer != &network.layers.back();
      for (int unit = 0; unit < layer.units; ++unit) {
        const int predictor = hidden ? -1 : network.predictors[unit];
        const auto tied = std::ranges::lower_bound(network.predictors, hidden ? -1 : leaders_[predictor]);
        const int leader =
            hidden || leaders_[predictor] < 0 ? unit : static_cast<int>(tied - network.predictors.begin());
        for (int j = hidden && biased ? 0 : 1; j <= layer.inputs; ++j) {
          const int place = layer.unit(unit) + j;
          const int parameter = parameters_[place] = leader == unit ? map_.size() : parameters_[layer.unit(leader) + j];
          if (leader == unit) {
            map_.reported_.push_back({j == 0 ? Reported::intercept : Reported::weight});
          }
          Reported& entry = map_.reported_[parameter];
          entry.predictors.insert(entry.predictors.end(), hidden ? 0 : 1, predictor);
          entry.coefficients.push_back(place);
          map_.engine_[place].terms = {{parameter, 1}};
          map_.user_[place].terms = {{parameter, hidden ? 1 : map_.scale_of(predictor)}};
        }
      }
    }
  }

 private:
  [[nodiscard]] const Role& role() const { return structure_.roles[predictor_]; }
  [[nodiscard]] const Terms& terms() const { return structure_.terms(role()); }

  /// The parameter of the predictor's coefficient `index`.
  Affine parameter_for(Reported entry, int index) {
    int parameter = map_.size();
    if (leader_ >= 0) {
      parameter = parameters_[leader_ + index];
      Reported& tied = map_.reported_[parameter];
      tied.shared = tied.shared || structure_.roles[tied.predictors[0]].component != role().component;
    } else if (entry.shared) {
      const std::tuple key{role().response, std::string(structure_.parameter(role()).name), role().pool, entry.column,
                           entry.level};
      parameter = shared_.try_emplace(key, parameter).first->second;
    }
    if (parameter == map_.size()) {
      map_.reported_.push_back(std::move(entry));
    }
    return use_parameter(parameter, index);
  }

  Affine use_parameter(int parameter, int index) {
    parameters_[first_ + index] = parameter;
    map_.reported_[parameter].predictors.push_back(predictor_);
    map_.reported_[parameter].coefficients.push_back(first_ + index);
    return {0, {{parameter, 1}}};
  }

  /// Gives column j a parameter, at the engine's coefficient `index`, and takes its centre from `rest`.
  void add_slope(int j, int index, Affine& rest) {
    const Standardisation column = scaling_.columns[terms().columns[j]];
    engine_[index] = parameter_for({terms().columns[j], terms().shared[j]}, j + 1);
    user_[j + 1].add(own_.scale / column.scale, engine_[j + 1]);
    for (const Affine::Term& term : user_[j + 1].terms) {
      rest.terms.push_back({term.parameter, -column.centre * term.weight});
    }
  }

  /// The first level of a factor that `takes_intercept` has the engine's intercept for its parameter.
  template <class Wanted>
  void add_levels(Wanted wanted, const IndexedFactor* takes_intercept) {
    auto index = static_cast<int>(1 + terms().columns.size() + (terms().offset ? 1 : 0));
    bool upper = true;  // The upper end of a cell is the lower end of the next.
    for (const IndexedFactor& factor : terms().indexed) {
      const double ratio = own_.scale / (factor.by_column ? scaling_.columns[*factor.by_column].scale : 1);
      upper = !factor.binned || !upper;
      for (int level = 0; level < factor.labels.size(); ++level, ++index) {
        if (!factor.held[level] && wanted(factor)) {
          engine_[&factor == takes_intercept && level == 0 ? 0 : index] =
              factor.binned && upper
                  ? use_parameter(parameters_[first_ + index + 1 - factor.labels.size()], index)
                  : parameter_for({factor.level_column, factor.shared, {}, {}, &factor, level}, index);
          user_[index].add(ratio, engine_[index]);
        }
      }
    }
  }

  void add_baseline() {
    const std::vector<int> plain = terms().plain_columns();
    for (int j = 0; j < terms().columns.size(); ++j) {
      if (!terms().shared[j] && std::ranges::count(plain, terms().columns[j]) == 0) {
        add_slope(j, j + 1, baseline_);
      }
    }
    add_levels([](const IndexedFactor& factor) { return factor.random && !factor.shared; }, nullptr);
  }

  void add_free_predictor() {
    const Terms& terms = this->terms();
    const bool may_hide = !terms.intercept && std::ranges::count(terms.shared, true) == 0;
    const std::vector<int> plain = terms.plain_columns();
    const std::optional<HiddenIntercept> hidden = may_hide ? hidden_intercept(plain, sums_) : std::nullopt;
    const bool in_levels = !terms.indexed.empty() && terms.indexed[0].has_constant && !terms.indexed[0].shared;
    bool free_intercept = hidden || in_levels;
    if (terms.intercept) {
      const Affine intercept = parameter_for({Reported::intercept, terms.shared_intercept}, 0);
      const Reported& entry = map_.reported_[intercept.terms[0].parameter];
      free_intercept = entry.predictors.size() == 1;
      engine_[0] = free_intercept ? intercept : Affine{};
      user_[0] = map_.user_[entry.coefficients.front()];
    }
    Affine rest{own_.centre};  // b_0 - f e_0
    for (int j = 0; j < terms.columns.size(); ++j) {
      add_slope(j, hidden && plain[hidden->last] == terms.columns[j] ? 0 : j + 1, rest);
    }
    rest.add(-1, role().response == Role::gate ? baseline_ : Affine{});
    if (terms.offset) {
      const Standardisation column = scaling_.columns[*terms.offset];
      engine_[terms.columns.size() + 1].constant = column.scale / own_.scale;
      user_[terms.columns.size() + 1].constant = 1;
      rest.constant -= column.centre;
    }
    add_levels([](const IndexedFactor& /*all*/) { return true; }, in_levels ? terms.indexed.data() : nullptr);
    if (!free_intercept) {
      rest.add(-1, user_[0]);
      engine_[0].add(-1 / own_.scale, rest);
      return;
    }
    rest.add(own_.scale, engine_[0]);
    if (hidden) {
      for (std::size_t j = 0; j < plain.size(); ++j) {
        user_[1 + std::ranges::find(terms.columns, plain[j]) - terms.columns.begin()].add(hidden->share[j], rest);
      }
    } else if (in_levels) {
      const std::span<Affine> levels = user_.subspan(1 + terms.columns.size() + (terms.offset ? 1 : 0));
      std::ranges::for_each(levels.first(terms.indexed[0].labels.size()), [&](Affine& level) { level.add(1, rest); });
    } else {
      user_[0] = rest;
    }
  }

  ParameterMap& map_;
  const Structure& structure_;
  const Scaling& scaling_;
  const ColumnSums& sums_;
  std::vector<int> leaders_;
  std::vector<int> parameters_;  ///< By coefficient.
  int leader_ = -1;              ///< The first coefficient of the predictor's leader.
  /// By response, parameter name, pool, column and level.
  std::map<std::tuple<int, std::string, int, int, int>, int> shared_;
  Affine baseline_;  ///< Its b_0.
  int predictor_ = 0;
  int first_ = 0;
  std::span<Affine> engine_;
  std::span<Affine> user_;
  Standardisation own_;
};

ParameterMap::ParameterMap(const Structure& structure, const ModelLayout& layout, const Scaling& scaling,
                           const ColumnSums& sums)
    : engine_(layout.coefficients), user_(layout.coefficients), columns_(scaling.columns) {
  Builder builder(*this, structure, scaling, sums);
  for (int predictor = 0; predictor < structure.roles.size(); ++predictor) {
    builder.add_predictor(layout, predictor);
  }
  structured_ = size();
  find_clusters(layout);
  for (const auto& [network, shape] : std::views::zip(layout.networks, layout.shapes)) {
    builder.add_network(network, structure.design.networks[shape].bias);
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
    rescale(layout, predictor, result);
  }
  rescale_outputs(layout, result);
  return result;
}

Vector ParameterMap::user_gradient(const Layout& layout, std::span<const double> gradient) const {
  Vector result(gradient.begin(), gradient.end());
  for (int predictor = 0; predictor < predictors_.size(); ++predictor) {
    const std::span<double> own = layout.coefficients_of(predictor, std::span(result));
    for (std::size_t j = 1; j < own.size(); ++j) {
      const Standardisation column = columns_[layout.columns(predictor)[j - 1]];
      own[j] = own[j] * column.scale + own[0] * column.centre;
    }
    rescale(layout, predictor, result);
  }
  rescale_outputs(layout, result);
  return result;
}

void ParameterMap::rescale(const Layout& layout, int predictor, std::span<double> coefficients) const {
  for (const IndexedTerm& term : layout.predictors[predictor].indexed) {
    scale(coefficients.subspan(term.first_coefficient, term.levels),
          term.value_slot == IndexedTerm::none ? 1 : columns_[term.value_slot].scale);
  }
  scale(all_coefficients_of(layout, predictor, coefficients), 1 / predictors_[predictor].scale);
}

void ParameterMap::rescale_outputs(const Layout& layout, std::span<double> coefficients) const {
  for (const Network& network : layout.networks) {
    const Layer& last = network.layers.back();
    for (int unit = 0; unit < last.units; ++unit) {
      scale(coefficients.subspan(last.unit(unit), 1 + last.inputs), 1 / scale_of(network.predictors[unit]));
    }
  }
}

void ParameterMap::find_clusters(const ModelLayout& layout) {
  std::vector<int> parent(size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int parameter) {
    while (parent[parameter] != parameter) {
      parameter = parent[parameter] = parent[parent[parameter]];
    }
    return parameter;
  };
  std::vector<int> member(layout.predictors.size(), -1);
  std::vector<bool> level(size());
  for (int predictor = 0; predictor < member.size(); ++predictor) {
    const std::span<Affine> rows = all_coefficients_of(layout, predictor, std::span(engine_));
    for (std::size_t j = 0; j < rows.size(); ++j) {
      for (const Affine::Term& term : rows[j].terms) {
        level[term.parameter] = j > layout.columns(predictor).size();
        member[predictor] = member[predictor] < 0 ? term.parameter : member[predictor];
        parent[root(term.parameter)] = root(member[predictor]);
      }
    }
  }
  // The constants of joints are many, and each meets no other. They go first, as the diagonal of one cluster.
  std::vector<bool> lone(size());
  for (const Joint& joint : layout.joints) {
    for (int k = 0; k < joint.components.size(); ++k) {
      for (int predictor = joint.components[k].first; predictor < joint.end(k); ++predictor) {
        if (member[predictor] >= 0) {
          lone[root(member[predictor])] = true;
        }
      }
    }
  }
  for (int predictor = 0; predictor < member.size(); ++predictor) {
    if (member[predictor] >= 0 && !layout.is_constant(predictor)) {
      lone[root(member[predictor])] = false;
    }
  }
  std::map<int, ParameterCluster> by_root;
  const auto cluster_of = [&](int parameter) -> ParameterCluster& {
    ParameterCluster& cluster = by_root[lone[root(parameter)] ? -1 : root(parameter)];
    cluster.lone = lone[root(parameter)];
    return cluster;
  };
  for (int parameter = 0; parameter < size(); ++parameter) {
    ParameterCluster& cluster = cluster_of(parameter);
    (level[parameter] || cluster.lone ? cluster.levels : cluster.parameters).push_back(parameter);
  }
  for (int predictor = 0; predictor < member.size(); ++predictor) {
    if (member[predictor] >= 0) {
      cluster_of(member[predictor]).predictors.push_back(predictor);
    }
  }
  std::vector<ParameterCluster> clusters;
  clusters.reserve(by_root.size());
  for (auto& entry : by_root) {
    clusters.push_back(std::move(entry.second));
  }
  pattern_ = std::make_shared<BlockPattern>(std::move(clusters), size());
}

void ParameterMap::to_engine(std::span<const double> theta, std::span<double> coefficients) const {
  std::ranges::transform(engine_, coefficients.begin(), [&](const Affine& row) { return row(theta); });
}

Vector ParameterMap::to_engine(std::span<const double> theta) const { return evaluate(engine_, theta); }

Vector ParameterMap::change_in_engine(std::span<const double> step) const {
  Vector change(engine_.size());
  std::ranges::transform(engine_, change.begin(), [&](const Affine& row) { return row.linear_part(step); });
  return change;
}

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
