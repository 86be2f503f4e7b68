#include "host/solvers/differences.hpp"

#include <algorithm>
#include <cmath>

#include <ranges>
#include "host/solvers/health.hpp"

namespace cumix {

Matrix information_by_differences(Likelihood& data, const Vector& theta, double smoothing) {
  const Problem& problem = data.problem;
  const Health health = health_at(data, theta);
  const int size = problem.map.size();
  const auto predictor_of = [&](int parameter) { return problem.map.reported()[parameter].predictors[0]; };
  // In units of the component's scale, this balances the error of the formula against that of rounding.
  const auto step_of = [&](int parameter) {
    return 4 * std::cbrt(problem.epsilon()) / std::sqrt(health.precisions[predictor_of(parameter)]);
  };
  Matrix information(size);
  constexpr int batch = 32;
  for (int first = 0; first < size && !problem.stopped(); first += batch) {
    std::vector<Vector> moved(2 * std::min(batch, size - first));
    std::vector<Point> points;
    for (int i = 0; i < moved.size(); ++i) {
      moved[i] = problem.manifold.move_along(theta, first + i / 2, (i % 2 == 0 ? -1 : 1) * step_of(first + i / 2));
      points.push_back({&moved[i]});
    }
    std::vector<Vector> gradients(moved.size());
    data.evaluate(points, {}, smoothing,
                  [&](std::size_t i, const Evaluation& evaluation) { gradients[i] = evaluation.gradient(); });
    for (int i = 0; i < moved.size(); ++i) {
      const int parameter = first + i / 2;
      const bool moves = problem.movable().empty() || problem.movable()[parameter];
      add_scaled(information.column(parameter), moves ? (i % 2 == 0 ? 0.5 : -0.5) / step_of(parameter) : 0,
                 gradients[i]);
      information(parameter, parameter) += moves ? 0 : health.weights[predictor_of(parameter)];
    }
  }
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < j; ++i) {
      information(i, j) = information(j, i) = (information(i, j) + information(j, i)) / 2;
    }
  }
  for (const std::vector<int>& sphere : problem.manifold.spheres()) {
    for (const auto [i, j] : std::views::cartesian_product(sphere, sphere)) {
      information(i, j) += health.weights[predictor_of(sphere[0])] * theta[i] * theta[j];
    }
  }
  return information;
}

}  // namespace cumix
