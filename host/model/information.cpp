#include "host/model/information.hpp"

#include <algorithm>
#include <cmath>

namespace cumix {

Information::Information(const Problem& problem, Matrix matrix, Matrix penalty, std::span<const double> precisions,
                         double mean_weight, double floor)
    : whitening_(BlockMetric::of_predictors(problem, precisions)),
      factor_(std::move(matrix)),
      unit_(std::fmin(1, mean_weight)) {
  whitening_.whiten(factor_);
  Vector diagonal(factor_.size());
  for (int j = 0; j < factor_.size(); ++j) {
    diagonal[j] = factor_(j, j);
  }
  // The typical entry sets the rounding error: sharply determined predictors, as of huge counts, must not mask the
  // rest.
  Vector sorted = diagonal;
  std::ranges::sort(sorted);
  rounding_ = sorted.empty() ? 0 : 4 * problem.epsilon() * std::fabs(sorted[sorted.size() / 4]);
  if (penalty.size() > 0) {
    whitening_.whiten(penalty);
  }
  for (int j = 0; j < penalty.size(); ++j) {
    add_scaled(factor_.column(j), 1, penalty.column(j));
    diagonal[j] = factor_(j, j);
  }
  floor_ = floor * unit_ + rounding_;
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
  std::ranges::transform(eigenvalues_, std::back_inserter(counts_), [&](double value) { return value > floor_; });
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

void Information::review(const std::function<bool(const Vector& step)>& determined) {
  for (int j = 0; j < eigenvalues_.size(); ++j) {
    if (!counts_[j] && eigenvalues_[j] > rounding_) {
      Vector step(factor_.column(j).begin(), factor_.column(j).end());
      whitening_.unwhiten(step);
      scale(step, std::sqrt(unit_ / eigenvalues_[j]));
      counts_[j] = determined(step);
    }
  }
}

double Information::to_root_coordinates(std::span<double> gradient) const {
  whitening_.whiten(gradient);
  if (definite()) {
    solve_lower(factor_, gradient);
    return 0;
  }
  Vector whitened(gradient.begin(), gradient.end());
  const double length = norm(whitened);
  double left_out = 0;
  for (int j = 0; j < factor_.size(); ++j) {
    const double along = dot(factor_.column(j), whitened);
    gradient[j] = counts_[j] ? along / std::sqrt(eigenvalues_[j]) : 0;
    left_out += counts_[j] ? 0 : (along / length) * (along / length);
  }
  return left_out;
}

std::optional<Vector> Information::covariance_root(Vector gradient) const {
  return to_root_coordinates(gradient) > 1e-6 ? std::nullopt : std::optional(std::move(gradient));
}

Matrix Information::in_root_coordinates(Matrix matrix) const {
  for (int side = 0; side < 2; ++side) {
    for (int j = 0; j < matrix.size(); ++j) {
      to_root_coordinates(matrix.column(j));
    }
    matrix.transpose();
  }
  return matrix;
}

}  // namespace cumix
