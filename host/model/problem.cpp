#include "host/model/problem.hpp"

#include <algorithm>
#include <cmath>

#include "host/model/block_metric.hpp"

namespace cumix {
namespace {

bool same_terms(const Terms& a, const Terms& b) {
  return std::tie(a.intercept, a.columns, a.offset, a.shared, a.shared_intercept) ==
         std::tie(b.intercept, b.columns, b.offset, b.shared, b.shared_intercept);
}

}  // namespace

Problem::Problem(Structure model, Scaling chosen_scaling, Storage stored, const ColumnSums& sums, Precision precision)
    : structure(std::move(model)),
      scaling(std::move(chosen_scaling)),
      storage(std::move(stored)),
      layout(make_layout(structure, storage)),
      map(structure, layout, scaling, sums),
      precision(precision) {
  for (const ColumnBlock& block : layout.blocks) {
    Matrix& gram = grams_.emplace_back(static_cast<int>(block.columns.size()) + 1);
    gram(0, 0) = 1;
    for (int j = 1; j < gram.size(); ++j) {
      for (int i = 1; i < gram.size(); ++i) {
        gram(i, j) = sums.correlation[block.columns[j - 1] * sums.mean.size() + block.columns[i - 1]];
      }
    }
  }
}

double Problem::size_of(int predictor, std::span<const double> coefficients) const {
  const std::span<const double> own = layout.coefficients_of(predictor, coefficients);
  const Matrix& weights = gram(layout.predictors[predictor].block);
  double square = 0;
  for (int j = 0; j < weights.size(); ++j) {
    square += own[j] * dot(weights.column(j), own);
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
  return components() <= 2 || (!last.shared_intercept && std::ranges::count(last.shared, true) == 0);
}

// Changing the baseline subtracts one logit from all the others. A uniform gate without an offset allows that, and so
// do free intercepts if the logit is constant.
bool Problem::can_be_baseline(int component) const {
  const Terms& own = structure.terms(structure.logit(component));
  const auto free_intercept = [&](const Role& role) {
    return structure.terms(role).intercept && !structure.terms(role).shared_intercept;
  };
  return !own.offset &&
         (uniform_gate() || (own.columns.empty() &&
                             std::ranges::all_of(std::span(structure.roles).last(components() - 1), free_intercept)));
}

bool Problem::interchangeable(int a, int b) const {
  const auto alike = [&](const Role& x, const Role& y) {
    const Terms& terms = structure.terms(x);
    const bool shares = terms.shared_intercept || std::ranges::count(terms.shared, true) > 0;
    return x.held == y.held && x.link == y.link && (x.pool == y.pool || !shares) &&
           same_terms(terms, structure.terms(y));
  };
  const auto labelled = [&](int k) { return k < storage.labelled.size() && storage.labelled[k]; };
  const bool gates_alike =
      a == 0 || b == 0 ? can_be_baseline(std::max(a, b)) : alike(structure.logit(a), structure.logit(b));
  return a == b || (gates_alike && !labelled(a) && !labelled(b) &&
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
    BlockMetric(*this, [](int /*predictor*/, Matrix& block) {
      for (int j = 0; j < block.size(); ++j) {
        block(j, j) = 1;
      }
    }).solve(theta);
  }
  return theta;
}

Vector Problem::adopt(const Problem& from, const Vector& theta, std::span<const int> order) const {
  const Vector before = from.map.to_engine(theta);
  Vector after(layout.coefficients);
  const auto add = [&](int predictor, double sign, int old) {
    const std::span<double> own = layout.coefficients_of(predictor, std::span(after));
    add_scaled(layout.columns(predictor) == from.layout.columns(old) ? own : own.first(1), sign,
               from.layout.coefficients_of(old, std::span(before)));
  };
  for (int k = 0; k < components(); ++k) {
    for (int j = 0; j < roles_of(k).size(); ++j) {
      add(first_predictor(k) + j, 1, from.first_predictor(order[k]) + j);
    }
    add(layout.first_logit() + k, 1, from.layout.first_logit() + order[k]);
    add(layout.first_logit() + k, -1, from.layout.first_logit() + order[0]);
  }
  return project(after);
}

}  // namespace cumix
