#include "host/solvers/local_model.hpp"

#include <algorithm>
#include <cmath>

#include "host/solvers/differences.hpp"
#include "host/solvers/em_metric.hpp"

namespace cumix {
namespace {

/// Sets negative eigenvalues to zero, in the units in which the diagonal is 1.
void make_semidefinite(Matrix& matrix) {
  const int size = matrix.size();
  Vector units(size);
  for (int j = 0; j < size; ++j) {
    units[j] = std::sqrt(std::fabs(matrix(j, j))) + 1e-150;
  }
  Matrix scaled = matrix;
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < size; ++i) {
      scaled(i, j) = std::clamp(scaled(i, j) / units[i] / units[j], -1e6, 1e6);
    }
  }
  if (cholesky(scaled, 1e-9)) {
    return;
  }
  const Vector eigenvalues = eigen_decompose(scaled);
  for (int e = 0; e < size && eigenvalues[e] < 0; ++e) {
    const std::span<double> direction = scaled.column(e);
    std::ranges::transform(direction, units, direction.begin(), std::multiplies());
    for (int j = 0; j < size; ++j) {
      add_scaled(matrix.column(j), -eigenvalues[e] * direction[j], direction);
    }
  }
}

/// Slopes that are not zero in any logit of a symmetric gate have one degree of freedom less than their number.
double count_slopes(const Problem& problem, const Penalty& penalty, const Vector& theta) {
  double count = 0;
  for (std::size_t j = 0; j < penalty.parameters.size(); ++j) {
    const auto nonzero = [&](int sibling) { return theta[problem.penalties[sibling].parameters[j]] != 0; };
    const bool everywhere = !penalty.siblings.empty() && std::ranges::all_of(penalty.siblings, nonzero);
    count += everywhere ? penalty.share : theta[penalty.parameters[j]] != 0 ? 1 : 0;
  }
  return count;
}

}  // namespace

Vector observed_shares(Likelihood& data, const Vector& theta, const Health& health) {
  const Problem& problem = data.problem;
  const double smoothing = curvature_smoothing(data);
  const Evaluation here = data.evaluate(theta, health_request, smoothing);
  const Vector gradient = here.gradient();
  Vector weights(health.weights.size());
  for (int predictor = 0; predictor < weights.size(); ++predictor) {
    weights[predictor] = here.scoring_weight(predictor);
  }
  Vector shares(weights.size(), 1);
  for (int parameter = 0; parameter < problem.map.size(); ++parameter) {
    const Reported& entry = problem.map.reported()[parameter];
    if (entry.column == Reported::intercept && !problem.map.pattern()->place(parameter).level) {
      const double step = 1e-3 / std::sqrt(health.precisions[entry.predictors[0]]);
      const Vector moved = problem.manifold.move_along(theta, parameter, step);
      double weight = 0;
      std::ranges::for_each(entry.predictors, [&](int predictor) { weight += weights[predictor]; });
      const double fall = gradient[parameter] - data.evaluate(moved, {}, smoothing).gradient()[parameter];
      const double share = std::fmin(std::fmax(fall / step / weight, 0.05), 2);
      std::ranges::for_each(entry.predictors, [&](int predictor) { shares[predictor] = share; });
    }
  }
  shares[problem.layout.first_logit()] = shares[std::min<int>(problem.layout.first_logit() + 1, shares.size() - 1)];
  return shares;
}

double curvature_smoothing(const Likelihood& data) {
  return 0.5 * std::cbrt(std::fmin(1, data.problem.df() / static_cast<double>(data.engine.rows())));
}

Matrix information_at(Likelihood& data, const Vector& theta, bool sandwich, bool at_maximum) {
  if (data.problem.by_differences()) {
    return information_by_differences(data, theta, curvature_smoothing(data));
  }
  const bool outer = !data.problem.layout.grouped && ((data.problem.kinked() && !sandwich) || !at_maximum);
  return data.evaluate(theta, {outer ? Curvature::outer : Curvature::observed}, outer ? 0 : curvature_smoothing(data))
      .information();
}

LocalModel::LocalModel(Likelihood& data, const Vector& theta, const Health& health, bool wanted)
    : data_(data), theta_(theta), gradient_(theta.size()) {
  const Problem& problem = data.problem;
  const Penaliser penaliser(problem, health.weights);
  penaliser.subtract_gradient(theta, gradient_);
  scale(gradient_, -1);
  free_ = penaliser.support(theta);
  if (wanted && problem.dense()) {
    make_semidefinite(observed_.emplace(information_at(data, theta, false, true)));
    information_.emplace(*observed_, free_);
    return;
  }
  const Vector factors = wanted ? observed_shares(data, theta, health) : Vector(health.weights.size(), 1);
  Vector damping = health.weights;
  scale(damping, 1e-11);
  information_ = scoring_matrix(problem, data.evaluate(theta, data.scoring_request(), curvature_smoothing(data)), free_,
                                factors, damping);
}

LocalModel::Estimate LocalModel::at(const Penaliser& penaliser) const {
  const Problem& problem = data_.problem;
  const double stiffness = observed_ ? data_.weighting.total : 0;
  BlockMatrix total = information_.value();
  penaliser.each_curvature(theta_, stiffness,
                           [&](int row, int column, double value) { total.add(row, column, value); });
  const auto metric = std::make_shared<BlockMetric>(std::move(total));
  Estimate estimate{.theta = gradient_, .metric = metric, .covariance = metric->inverse()};
  penaliser.subtract_gradient(theta_, estimate.theta);
  metric->solve(estimate.theta);
  estimate.theta = problem.manifold.move(theta_, estimate.theta);

  Vector kept(free_.begin(), free_.end());
  penaliser.each_curvature(theta_, stiffness, [&](int row, int column, double value) {
    kept[row] -= value * estimate.covariance(row, column);
  });
  for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
    const Penalty& penalty = problem.penalties[index];
    double& df = estimate.df.emplace_back();
    std::ranges::for_each(penalty.parameters, [&](int parameter) { df += kept[parameter]; });
    df = std::fmax(0, df) * (observed_ ? 1 : penalty.share);
    Vector& traces = estimate.traces.emplace_back(penalty.strengths());
    for (std::size_t matrix = 0; matrix < traces.size(); ++matrix) {
      penaliser.each_entry(index, matrix, [&](int row, int column, double entry) {
        traces[matrix] += entry * estimate.covariance(row, column);
      });
    }
  }
  return estimate;
}

std::shared_ptr<const Information> LocalModel::metric(const Health& health) const {
  return observed_ ? std::make_shared<Information>(penalised_information(data_, theta_, health, *observed_, 1e-9))
                   : nullptr;
}

void update_df(Problem& problem, Likelihood& data, const Ascent& ascent, bool observed) {
  Vector estimated;
  for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
    const Penalty& penalty = problem.penalties[index];
    double& df = problem.strengths.of[index].df;
    if (penalty.term->kind == PenalisedTerm::Kind::lasso) {
      df = count_slopes(problem, penalty, ascent.theta);
    } else if (observed || penalty.term->kind >= PenalisedTerm::Kind::ridge) {
      if (estimated.empty()) {
        estimated = LocalModel(data, ascent.theta, ascent.health, observed).at({problem, ascent.health.weights}).df;
      }
      df = estimated[index];
    }
  }
}

}  // namespace cumix
