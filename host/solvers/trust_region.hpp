#pragma once

#include <memory>

#include "host/solvers/em_metric.hpp"

namespace cumix {

/// A step that maximises the quadratic model within a radius, by the truncated conjugate gradients of Steihaug and
/// Toint. Lengths are in the metric. Its caller supplies each product with the information.
class TrustRegion {
 public:
  /// Begins again at a new point. `scale` is the gradient's length below which the model is solved ever more exactly.
  void start(std::shared_ptr<const EmMetric> metric, const Vector& gradient, double scale);

  /// Begins again at the same point.
  void restart(const Vector& gradient) { start(metric_, gradient, scale_); }

  /// Whether it needs a product with `direction`. Otherwise `step` is ready.
  [[nodiscard]] bool probing() const { return probing_; }
  [[nodiscard]] const Vector& direction() const { return direction_; }
  [[nodiscard]] double direction_length() const;
  void take_product(const Vector& product);

  [[nodiscard]] const Vector& step() const { return step_; }

  /// Adjusts the radius to the gain that so much of the step made.
  void judge(double share, double gain, double noise, const Vector& gradient);

 private:
  std::shared_ptr<const EmMetric> metric_;
  double radius_ = 0;
  double scale_ = 1;
  bool probing_ = false;
  bool at_edge_ = false;
  int rounds_ = 0;
  Vector step_;
  Vector residual_;
  Vector direction_;
  double size_ = 0;  ///< The squared length of the residual, and below it that which is small enough.
  double enough_ = 0;
  // Products in the metric.
  double step_step_ = 0;
  double step_direction_ = 0;
  double direction_direction_ = 0;
};

}  // namespace cumix
