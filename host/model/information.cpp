#include "host/model/information.hpp"

#include <algorithm>
#include <cmath>

namespace cumix {

Information::Information(const Problem& problem, Matrix matrix, std::span<const double> precisions, double mean_weight,
                         double floor)
    : whitening_(BlockMetric::of_predictors(problem, precisions)), factor_(std::move(matrix)), unit_(mean_weight) {
  whitening_.whiten(factor_);
  Vector diagonal(factor_.size());
  for (int j = 0; j < factor_.size(); ++j) {
    diagonal[j] = factor_(j, j);
  }
  // The typical entry sets the rounding error: sharply determined predictors, as of huge counts, must not mask the
  // rest.
  Vector sorted = diagonal;
  std::ranges::sort(sorted);
  floor_ = floor * unit_ + (sorted.empty() ? 0 : 4 * problem.epsilon() * std::fabs(sorted[sorted.size() / 4]));
  if (cholesky(factor_, -floor_)) {
    for (int j = 0; j < factor_.size(); ++j) {
      factor_(j, j) = diagonal[j];
      for (int i = 0; i < j; ++i) {
        factor_(j, i) = factor_(i, j);
      }
    }
    if (cholesky(factor_)) {
      return;
    }
  }
  eigenvalues_ = eigen_decompose(factor_);
}

void Information::solve(std::span<double> gradient) const {
  whitening_.whiten(gradient);
  if (definite()) {
    solve_lower(factor_, gradient);
    solve_lower_transposed(factor_, gradient);
  } else {
    Vector step(gradient.size());
    for (int j = 0; j < factor_.size(); ++j) {
      add_scaled(step, dot(factor_.column(j), gradient) / std::fmax(std::fabs(eigenvalues_[j]), floor_),
                 factor_.column(j));
    }
    std::ranges::copy(step, gradient.begin());
  }
  whitening_.unwhiten(gradient);
}

std::optional<Vector> Information::upward_direction() const {
  if (definite() || !(eigenvalues_[0] < -std::fmax(100 * flat * unit_, 10 * floor_))) {
    return std::nullopt;
  }
  Vector direction(factor_.column(0).begin(), factor_.column(0).end());
  whitening_.unwhiten(direction);
  scale(direction, std::fmin(1, std::sqrt(-2 * unit_ / eigenvalues_[0])));
  return direction;
}

std::optional<Vector> Information::covariance_root(const Affine& function) const {
  Vector weights(factor_.size());
  for (const Affine::Term& term : function.terms) {
    weights[term.parameter] += term.weight;
  }
  whitening_.whiten(weights);
  if (definite()) {
    solve_lower(factor_, weights);
    return weights;
  }
  Vector root(weights.size());
  double undetermined = 0;
  for (int j = 0; j < factor_.size(); ++j) {
    const double along = dot(factor_.column(j), weights);
    if (eigenvalues_[j] > floor_) {
      root[j] = along / std::sqrt(eigenvalues_[j]);
    } else {
      undetermined += along * along;
    }
  }
  return undetermined > 1e-6 * dot(weights, weights) ? std::nullopt : std::optional(root);
}

}  // namespace cumix
