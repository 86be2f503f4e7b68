#include "host/model/problem.hpp"

#include <algorithm>
#include <cmath>

#include "host/model/block_metric.hpp"
#include "host/model/weights.hpp"

namespace cumix {
namespace {

bool same_terms(const Terms& a, const Terms& b) {
  return &a == &b || (std::tie(a.intercept, a.columns, a.offset, a.shared, a.shared_intercept, a.indexed, a.penalised,
                               a.networks) == std::tie(b.intercept, b.columns, b.offset, b.shared, b.shared_intercept,
                                                       b.indexed, b.penalised, b.networks));
}

}  // namespace

Problem::Problem(Structure model, Scaling chosen_scaling, Storage stored, const ColumnSums& sums, Precision precision)
    : structure(std::move(model)),
      scaling(std::move(chosen_scaling)),
      storage(std::move(stored)),
      layout(make_layout(structure, storage)),
      map(structure, layout, scaling, sums),
      manifold(structure, layout, map),
      precision(precision),
      penalties(find_penalties(structure, layout, map)) {
  std::vector<bool> penalised(sums.mean.size());
  for (const Penalty& penalty : penalties) {
    strengths.of.push_back({Vector(penalty.strengths()), false, static_cast<double>(penalty.parameters.size())});
    std::ranges::for_each(penalty.term->columns, [&](int column) { penalised[column] = true; });
  }
  const auto spread = [&](int column) { return sums.deviation[column] / scaling.columns[column].scale; };
  for (const ColumnBlock& block : layout.blocks) {
    Matrix& gram = grams_.emplace_back(static_cast<int>(block.columns.size()) + 1);
    gram(0, 0) = 1;
    for (int j = 1; j < gram.size(); ++j) {
      const int right = block.columns[j - 1];
      for (int i = 1; i < gram.size(); ++i) {
        const int left = block.columns[i - 1];
        gram(i, j) = sums.correlation[right * sums.mean.size() + left] * spread(left) * spread(right);
      }
      gram(j, j) += penalised[right] ? 1e-6 : 0;
    }
  }
}

void Problem::add_gram(int block, std::span<const int> entries, double factor, Matrix& sum) const {
  const Matrix& gram = grams_[block];
  for (int j = 0; j < entries.size(); ++j) {
    for (int i = 0; i < entries.size(); ++i) {
      sum(i, j) += factor * gram(entries[i], entries[j]);
    }
  }
}

void Problem::freeze(std::span<const int> components, Vector theta) {
  movable_ = parameters_outside(components);
  frozen_.assign_range(components);
  frozen_theta_ = std::move(theta);
}

std::vector<bool> Problem::parameters_outside(std::span<const int> components) const {
  std::vector<bool> listed(this->components());
  std::ranges::for_each(components, [&](int k) { listed[k] = true; });
  const auto inside = [&](int predictor) {
    return predictor < layout.first_logit() && listed[structure.roles[predictor].component];
  };
  std::vector<bool> outside(map.size());
  for (int parameter = 0; parameter < map.size(); ++parameter) {
    outside[parameter] =
        (movable_.empty() || movable_[parameter]) && std::ranges::none_of(map.reported()[parameter].predictors, inside);
  }
  return outside;
}

bool Problem::indexed() const {
  return std::ranges::any_of(layout.predictors, [](const Predictor& predictor) { return !predictor.indexed.empty(); });
}

bool Problem::sparse() const {
  return std::ranges::any_of(penalties, [](const Penalty& penalty) { return penalty.term->sparse(); });
}

double Problem::df() const {
  if (structure.neural()) {
    return NAN;
  }
  auto total = static_cast<double>(map.size() - std::ranges::count(movable_, false));
  for (const std::vector<int>& sphere : manifold.spheres()) {
    total -= movable_.empty() || movable_[sphere[0]] ? 1 : 0;
  }
  for (std::size_t index = 0; index < penalties.size(); ++index) {
    total += strengths.of[index].df - static_cast<double>(penalties[index].parameters.size());
  }
  return total;
}

double Problem::width(int predictor, std::span<const double> theta, bool own_only) const {
  const Terms& terms = structure.terms(structure.roles[predictor]);
  auto count = static_cast<double>(own_only ? std::ranges::count(terms.shared, false) +
                                                  (terms.intercept && !terms.shared_intercept ? 1 : 0)
                                            : 1 + std::ssize(terms.columns));
  for (std::size_t index = 0; index < penalties.size(); ++index) {
    const Penalty& penalty = penalties[index];
    if (std::ranges::count(penalty.predictors, predictor) == 0 ||
        (own_only && map.reported()[penalty.parameters[0]].shared)) {
      continue;
    }
    count -= static_cast<double>(penalty.term->columns.size());
    if (penalty.term->sparse()) {
      count += static_cast<double>(std::ranges::count_if(
          penalty.parameters, [&](int parameter) { return !theta.empty() && theta[parameter] != 0; }));
    } else if (penalty.term->kind != PenalisedTerm::Kind::random) {
      count += strengths.of[index].df;
    }
  }
  return count;
}

// Levels count as if they were equally frequent, and independent of the columns.
double Problem::size_of(int predictor, std::span<const double> coefficients) const {
  const std::span<const double> own = layout.coefficients_of(predictor, coefficients);
  const Matrix& weights = grams_[layout.predictors[predictor].block];
  double square = 0;
  for (int j = 0; j < weights.size(); ++j) {
    square += own[j] == 0 ? 0 : own[j] * dot(weights.column(j), own);
  }
  for (const IndexedTerm& term : layout.predictors[predictor].indexed) {
    const std::span<const double> levels = coefficients.subspan(term.first_coefficient, term.levels);
    square += dot(levels, levels) / term.levels;
  }
  return std::sqrt(std::fabs(square));
}

bool Problem::kinked() const {
  return std::ranges::any_of(layout.factors, [](const Factor& factor) { return factor.family->traits.kinked; });
}

std::span<const Role> Problem::roles_of(int component) const {
  const auto roles = std::span(structure.roles).first(layout.first_logit());
  return {std::ranges::lower_bound(roles, component, {}, &Role::component),
          std::ranges::upper_bound(roles, component, {}, &Role::component)};
}

bool Problem::uniform_gate() const {
  const Terms& last = structure.terms(structure.roles.back());
  for (int k = 1; k < components(); ++k) {
    if (!same_terms(structure.terms(structure.logit(k)), last)) {
      return false;
    }
  }
  return components() <= 2 || !last.shares_any();
}

// Changing the baseline subtracts one logit from all the others. A uniform gate without an offset allows that, and so
// do free intercepts if the logit is constant.
bool Problem::can_be_baseline(int component) const {
  const Terms& own = structure.terms(structure.logit(component));
  const auto free_intercept = [&](const Role& role) {
    return structure.terms(role).intercept && !structure.terms(role).shared_intercept;
  };
  return !own.offset &&
         (uniform_gate() || (own.columns_read().empty() &&
                             std::ranges::all_of(std::span(structure.roles).last(components() - 1), free_intercept)));
}

bool Problem::interchangeable(int a, int b) const {
  const auto alike = [&](const Role& x, const Role& y) {
    const Terms& terms = structure.terms(x);
    return x.held == y.held && x.link == y.link && (x.pool == y.pool || !terms.shares_any()) &&
           same_terms(terms, structure.terms(y));
  };
  const auto labelled = [&](int k) { return is_frozen(k) || (k < storage.labelled.size() && storage.labelled[k]); };
  const bool gates_alike =
      a == 0 || b == 0 ? can_be_baseline(std::max(a, b)) : alike(structure.logit(a), structure.logit(b));
  return a == b || (gates_alike && layout.gate == nullptr && !labelled(a) && !labelled(b) &&
                    std::ranges::equal(roles_of(a), roles_of(b), [&](const Role& x, const Role& y) {
                      return &structure.family(x) == &structure.family(y) && alike(x, y);
                    }));
}

Vector Problem::project(Vector coefficients) const {
  const double baseline = coefficients[layout.predictors[layout.first_logit()].first_coefficient];
  for (int k = 0; k < components(); ++k) {
    coefficients[layout.predictors[layout.first_logit() + k].first_coefficient] -= baseline;
  }
  bool plain = true;
  for (std::size_t i = 0; i < coefficients.size(); ++i) {
    const Affine& row = map.engine()[i];
    coefficients[i] -= row.constant;
    plain = plain && (row.terms.empty() || (row.terms.size() == 1 && row.terms[0].weight == 1));
  }
  Vector theta = map.pull_back(coefficients);
  if (!plain || map.pull_back(Vector(coefficients.size(), 1)) != Vector(theta.size(), 1)) {
    BlockMetric::of_coefficients(*this).solve(theta);
  }
  for (int parameter = map.structured(); parameter < map.size(); ++parameter) {
    theta[parameter] = coefficients[map.reported()[parameter].coefficients[0]];
  }
  manifold.settle(theta);
  for (std::size_t parameter = 0; parameter < movable_.size(); ++parameter) {
    theta[parameter] = movable_[parameter] ? theta[parameter] : frozen_theta_[parameter];
  }
  return theta;
}

Vector Problem::adopt(const Problem& from, const Vector& theta, std::span<const int> order) const {
  const Vector before = from.map.to_engine(theta);
  Vector after(layout.coefficients);
  copy_hidden_layers(from.layout, before, layout, after);
  const auto add = [&](int predictor, double sign, int old) {
    const std::span<double> own = all_coefficients_of(layout, predictor, std::span(after));
    const std::span<const double> theirs = all_coefficients_of(from.layout, old, std::span(before));
    const std::span<const Affine> baseline = all_coefficients_of(layout, layout.first_logit(), std::span(map.engine()));
    const bool alike = structure.terms(structure.roles[predictor]).columns_read() ==
                       from.structure.terms(from.structure.roles[old]).columns_read();
    for (std::size_t j = 0; j < (alike ? own.size() : 1); ++j) {
      // What the baseline of a symmetric gate has for itself is not taken from the others.
      own[j] += sign < 0 && j < baseline.size() && !baseline[j].terms.empty() ? 0 : sign * theirs[j];
    }
    add_outputs(from.layout, old, before, sign, layout, predictor, after);
  };
  for (int k = 0; k < components(); ++k) {
    const int first = first_predictor(k);
    const int old_first = from.first_predictor(order[k]);
    for (int j = 0, count = static_cast<int>(roles_of(k).size()); j < count; ++j) {
      add(first + j, 1, old_first + j);
    }
    add(layout.first_logit() + k, 1, from.layout.first_logit() + order[k]);
    add(layout.first_logit() + k, -1, from.layout.first_logit() + order[0]);
  }
  return project(after);
}

void Problem::reorder_strengths(std::span<const int> order) {
  const auto source = [&](int predictor) {
    const int k = structure.roles[predictor].component;
    return predictor +
           (predictor >= layout.first_logit() ? order[k] - k : first_predictor(order[k]) - first_predictor(k));
  };
  const Strengths before = strengths;
  for (std::size_t to = 0; to < penalties.size(); ++to) {
    for (std::size_t from = 0; from < penalties.size(); ++from) {
      if (penalties[from].predictors[0] == source(penalties[to].predictors[0]) &&
          penalties[from].term->columns == penalties[to].term->columns &&
          penalties[from].term->name == penalties[to].term->name) {
        strengths.of[to] = before.of[from];
      }
    }
  }
  const auto intercept_of = [&](int predictor) -> const std::vector<Affine::Term>& {
    return map.engine()[layout.predictors[predictor].first_coefficient].terms;
  };
  for (int parameter = 0; parameter < map.structured() && !before.tilt.empty(); ++parameter) {
    const Reported& entry = map.reported()[parameter];
    if (entry.column == Reported::intercept && !entry.shared && entry.predictors[0] < layout.first_logit()) {
      strengths.tilt[parameter] = before.tilt[intercept_of(source(entry.predictors[0]))[0].parameter];
    }
  }
}

}  // namespace cumix
