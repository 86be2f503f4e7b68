#include "host/solvers/proximal.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

// With H the inverse curvature and g the gradient, the step is d = H (g - v), where v is a subgradient of the lassos at
// theta + d. It solves the dual problem: minimise (g - v)'H (g - v) / 2 - v'theta, with each group's v within a ball
// whose radius is its strength. Coordinate descent on v needs a column of H only where v has to move, and for a slope
// that keeps its sign it does not. So H can be any operator, such as that of L-BFGS.

namespace cumix {
namespace {

constexpr int most_sweeps = 2000;

class DualGroup {
 public:
  DualGroup(Penaliser::Group group, const Vector& theta, const Vector& gradient) : group_(group) {
    const double length = length_of(group.parameters, theta);
    const double factor = group.strength / (length > 0 ? length : length_of(group.parameters, gradient));
    for (const int parameter : group.parameters) {
      pull_.push_back(factor * (length > 0 ? theta : gradient)[parameter]);
    }
  }

  void subtract_from(Vector& gradient) const {
    for (std::size_t j = 0; j < pull_.size(); ++j) {
      gradient[group_.parameters[j]] -= pull_[j];
    }
  }

  /// One step of projected gradient descent. Returns its length, as a share of the radius.
  double improve(const Vector& theta, Vector& direction, const std::function<void(Vector&)>& solve) {
    const auto end = [&](std::size_t j) { return theta[group_.parameters[j]] + direction[group_.parameters[j]]; };
    if (pull_.size() == 1 && !inside_ && end(0) * pull_[0] > 0) {
      return 0;
    }
    find_columns(theta.size(), solve);
    Vector next = pull_;
    for (std::size_t j = 0; j < next.size(); ++j) {
      next[j] += end(j) / largest_;
    }
    const double length = norm(next);
    inside_ = length < group_.strength;
    scale(next, inside_ ? 1 : group_.strength / length);
    double moved = 0;
    for (std::size_t j = 0; j < next.size(); ++j) {
      add_scaled(direction, pull_[j] - next[j], columns_[j]);
      moved += std::fabs(pull_[j] - next[j]) / group_.strength;
    }
    pull_ = std::move(next);
    return moved;
  }

  /// Makes a zero exact, and returns by how much the step raises the group's penalty.
  double conclude(const Vector& theta, Vector& direction) const {
    Vector end;
    for (const int parameter : group_.parameters) {
      direction[parameter] = inside_ ? -theta[parameter] : direction[parameter];
      end.push_back(theta[parameter] + direction[parameter]);
    }
    return group_.strength * (norm(end) - length_of(group_.parameters, theta));
  }

 private:
  void find_columns(std::size_t size, const std::function<void(Vector&)>& solve) {
    while (columns_.size() < pull_.size()) {
      Vector column(size);
      column[group_.parameters[columns_.size()]] = 1;
      solve(column);
      double row_sum = 0;
      std::ranges::for_each(group_.parameters, [&](int parameter) { row_sum += std::fabs(column[parameter]); });
      largest_ = std::fmax(largest_, row_sum);
      columns_.push_back(std::move(column));
    }
  }

  Penaliser::Group group_;
  Vector pull_;  ///< v
  bool inside_ = false;
  std::vector<Vector> columns_;  ///< Of H.
  double largest_ = 1e-300;      ///< At least the largest eigenvalue of the group's block of H.
};

}  // namespace

std::vector<bool> working_set(const Penaliser& penaliser, const Vector& theta, const Vector& gradient) {
  std::vector<bool> free = penaliser.support(theta);
  std::vector<std::pair<double, const Penaliser::Group*>> waiting;
  std::size_t active = 0;
  for (const Penaliser::Group& group : penaliser.groups()) {
    if (free[group.parameters[0]]) {
      ++active;
    } else if (const double ratio = length_of(group.parameters, gradient) / group.strength; ratio > 1) {
      waiting.emplace_back(ratio, &group);
    }
  }
  std::ranges::sort(waiting, std::greater());
  for (const auto& entry : std::span(waiting).first(std::min(waiting.size(), 10 + active / 2))) {
    std::ranges::for_each(entry.second->parameters, [&](int parameter) { free[parameter] = true; });
  }
  return free;
}

Heading proximal_step(const Penaliser& penaliser, const Vector& theta, const Vector& gradient,
                      const std::vector<bool>& free, const std::function<void(Vector&)>& solve) {
  std::vector<DualGroup> groups;
  Vector direction = gradient;
  for (const Penaliser::Group& group : penaliser.groups()) {
    if (free[group.parameters[0]]) {
      groups.emplace_back(group, theta, gradient).subtract_from(direction);
    }
  }
  solve(direction);
  if (groups.empty()) {
    const double slope = dot(gradient, direction);
    return {std::move(direction), slope, 0.5 * slope};
  }
  // The tolerance follows the first sweep, since near the maximum every change is small.
  double enough = 0;
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    double moved = 0;
    for (DualGroup& group : groups) {
      moved = std::fmax(moved, group.improve(theta, direction, solve));
    }
    enough = sweep == 0 ? std::fmax(1e-6 * moved, 1e-14) : enough;
    if (!(moved > enough)) {
      break;
    }
  }
  Vector net = gradient;
  double rise = 0;
  for (const DualGroup& group : groups) {
    group.subtract_from(net);
    rise += group.conclude(theta, direction);
  }
  const double slope = dot(gradient, direction) - rise;
  // Unless the sweeps have converged, either may be negative, which is no sign of a maximum.
  const double promise = 0.5 * std::fmax(std::fabs(slope), std::fabs(dot(net, direction)));
  return {std::move(direction), slope, promise};
}

}  // namespace cumix
