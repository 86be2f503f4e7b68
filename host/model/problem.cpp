#include "host/model/problem.hpp"

#include <algorithm>
#include <cmath>

#include "host/model/block_metric.hpp"

namespace cumix {

Problem::Problem(Structure model, Scaling chosen_scaling, const ColumnSums& sums, Precision precision)
    : structure(std::move(model)),
      scaling(std::move(chosen_scaling)),
      layout(make_layout(structure)),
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
  const auto own = std::ranges::equal_range(roles, component, {}, &Role::component);
  return {own.begin(), own.end()};
}

bool Problem::interchangeable(int a, int b) const {
  // A gate's offset goes to every logit but the baseline, which sets that one apart.
  if (a != b && (a == 0 || b == 0) && structure.terms(structure.roles.back()).offset) {
    return false;
  }
  return std::ranges::equal(roles_of(a), roles_of(b), [&](const Role& x, const Role& y) {
    const Terms& first = structure.terms(x);
    const Terms& second = structure.terms(y);
    return &structure.family(x) == &structure.family(y) && first.intercept == second.intercept &&
           first.columns == second.columns && first.offset == second.offset;
  });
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

Vector Problem::reorder(const Vector& theta, std::span<const int> order) const {
  const Vector before = map.to_engine(theta);
  Vector after(before.size());
  const auto of = [&](int predictor) { return layout.coefficients_of(predictor, std::span(before)); };
  const auto first_predictor = [&](int k) { return static_cast<int>(roles_of(k).data() - structure.roles.data()); };
  for (int k = 0; k < components(); ++k) {
    for (int j = 0; j < roles_of(k).size(); ++j) {
      std::ranges::copy(of(first_predictor(order[k]) + j),
                        layout.coefficients_of(first_predictor(k) + j, std::span(after)).begin());
    }
    if (k > 0) {
      const std::span<double> logit = layout.coefficients_of(layout.first_logit() + k, std::span(after));
      for (const auto& [component, sign] : {std::pair{order[k], 1}, {order[0], -1}}) {
        const std::span<const double> old = of(layout.first_logit() + component);
        add_scaled(logit.first(old.size()), sign, old);
      }
    }
  }
  return project(after);
}

}  // namespace cumix
