#include "host/solvers/trust_region.hpp"

#include <cmath>

namespace cumix {

void TrustRegion::start(std::shared_ptr<const EmMetric> metric, const Vector& gradient, double scale) {
  metric_ = std::move(metric);
  scale_ = scale;
  step_.assign(gradient.size(), 0);
  residual_ = direction_ = gradient;
  metric_->solve(direction_);
  size_ = direction_direction_ = dot(residual_, direction_);
  enough_ = size_ * std::fmax(1e-6, std::fmin(0.04, std::sqrt(size_) / scale));
  radius_ = radius_ > 0 ? radius_ : std::sqrt(size_);
  step_step_ = step_direction_ = 0;
  rounds_ = 0;
  probing_ = true;
  at_edge_ = false;
}

double TrustRegion::direction_length() const { return std::sqrt(direction_direction_); }

void TrustRegion::take_product(const Vector& product) {
  const double curvature = dot(product, direction_);
  const double to_edge =
      (std::sqrt(step_direction_ * step_direction_ + direction_direction_ * (radius_ * radius_ - step_step_)) -
       step_direction_) /
      direction_direction_;
  at_edge_ = !(curvature > 0 && size_ / curvature < to_edge);
  const double length = at_edge_ ? to_edge : size_ / curvature;
  add_scaled(step_, length, direction_);
  add_scaled(residual_, -length, product);
  step_step_ += length * (2 * step_direction_ + length * direction_direction_);
  Vector next = residual_;
  metric_->solve(next);
  const double size = dot(residual_, next);
  const double beta = size / size_;
  probing_ = !at_edge_ && size > enough_ && ++rounds_ < 50;
  add_scaled(next, beta, direction_);
  direction_ = std::move(next);
  step_direction_ = beta * (step_direction_ + length * direction_direction_);
  direction_direction_ = size + beta * beta * direction_direction_;
  size_ = size;
}

// The residual is the gradient less the information times the step.
void TrustRegion::judge(double share, double gain, double noise, const Vector& gradient) {
  const double slope = dot(gradient, step_);
  const double expected = share * slope - 0.5 * share * share * (slope - dot(residual_, step_));
  const double ratio = (gain + noise) / (expected + noise);
  if (!(ratio > 0.25)) {
    radius_ = 0.25 * share * std::sqrt(step_step_);
  } else if (ratio > 0.75 && at_edge_ && share == 1) {
    radius_ *= 2;
  }
}

}  // namespace cumix
