#include "host/model/block_metric.hpp"

#include <algorithm>
#include <cmath>

namespace cumix {

Matrix BlockMetric::factor(const Problem& problem, const ParameterCluster& cluster, const Fill& fill) {
  const ParameterMap& map = problem.map;
  Matrix total(static_cast<int>(cluster.parameters.size()));
  for (const int predictor : cluster.predictors) {
    const std::span<const Affine> rows = problem.layout.coefficients_of(predictor, std::span(map.engine()));
    Matrix block(static_cast<int>(rows.size()));
    fill(predictor, block);
    for (int j = 0; j < block.size(); ++j) {
      for (const Affine::Term& right : rows[j].terms) {
        const std::span<double> column = total.column(map.place(right.parameter));
        for (int i = 0; i < block.size(); ++i) {
          for (const Affine::Term& left : rows[i].terms) {
            column[map.place(left.parameter)] += left.weight * right.weight * block(i, j);
          }
        }
      }
    }
  }
  // Rounding, or a component with no rows at some level of a factor, can leave a block singular.
  double largest = 1e-300;
  for (int j = 0; j < total.size(); ++j) {
    largest = std::fmax(largest, total(j, j));
  }
  for (const double ridge : {0.0, 1e-12, 1e-9, 1e-6, 1e-3}) {
    if (cholesky(total, ridge * largest)) {
      return total;
    }
  }
  total = Matrix(total.size());
  cholesky(total, std::fmin(largest, 1e300));
  return total;
}

BlockMetric::BlockMetric(const Problem& problem, const Fill& fill) : map_(&problem.map) {
  factors_.reserve(map_->clusters().size());
  for (const ParameterCluster& cluster : map_->clusters()) {
    factors_.push_back(factor(problem, cluster, fill));
  }
}

BlockMetric BlockMetric::of_predictors(const Problem& problem, std::span<const double> weights) {
  return {problem, [&](int predictor, Matrix& block) {
            block = problem.gram(problem.layout.predictors[predictor].block);
            for (int j = 0; j < block.size(); ++j) {
              scale(block.column(j), weights[predictor]);
            }
          }};
}

template <class Solve>
void BlockMetric::each_cluster(std::span<double> x, Solve solve_cluster) const {
  Vector part;
  for (std::size_t c = 0; c < factors_.size(); ++c) {
    const std::vector<int>& parameters = map_->clusters()[c].parameters;
    if (parameters.back() - parameters.front() + 1 == parameters.size()) {
      solve_cluster(factors_[c], x.subspan(parameters.front(), parameters.size()));
      continue;
    }
    part.resize(parameters.size());
    std::ranges::transform(parameters, part.begin(), [&](int parameter) { return x[parameter]; });
    solve_cluster(factors_[c], part);
    for (std::size_t i = 0; i < part.size(); ++i) {
      x[parameters[i]] = part[i];
    }
  }
}

void BlockMetric::whiten(std::span<double> x) const { each_cluster(x, solve_lower); }

void BlockMetric::unwhiten(std::span<double> x) const { each_cluster(x, solve_lower_transposed); }

void BlockMetric::solve(std::span<double> x) const {
  whiten(x);
  unwhiten(x);
}

void BlockMetric::whiten(Matrix& information) const {
  for (int side = 0; side < 2; ++side) {
    for (int j = 0; j < information.size(); ++j) {
      whiten(information.column(j));
    }
    information.transpose();
  }
}

}  // namespace cumix
