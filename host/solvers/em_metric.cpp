#include "host/solvers/em_metric.hpp"

#include <cmath>

namespace cumix {
namespace {

/// Adds damping that keeps a step within the limit, and vanishes with the gradient.
BlockMetric::Fill damped_blocks(const Problem& problem, const Vector& theta, const Evaluation& scoring) {
  return [&problem, &scoring, coefficients = problem.map.to_engine(theta)](int predictor, Matrix& block) {
    const int like = predictor == problem.layout.first_logit() ? predictor + 1 : predictor;
    const int columns = problem.layout.predictors[like].block;
    scoring.add_scoring_block(predictor, columns, block);
    double damping = 1e-11 * scoring.scoring_weight(predictor);
    if (!problem.has_units(predictor)) {
      double square = 0;
      const auto rows = problem.layout.coefficients_of(predictor, std::span(problem.map.engine()));
      const auto gradient = problem.layout.coefficients_of(predictor, scoring.engine_gradient());
      for (std::size_t j = 0; j < rows.size(); ++j) {
        square += rows[j].terms.size() == 1 ? gradient[j] * gradient[j] : 0;
      }
      damping += 0.25 * std::sqrt(square) / step_limit(problem, predictor, coefficients);
    }
    for (int j = 0; j < block.size(); ++j) {
      add_scaled(block.column(j), damping, problem.gram(columns).column(j));
    }
  };
}

}  // namespace

double step_limit(const Problem& problem, int predictor, std::span<const double> coefficients) {
  const double size = problem.size_of(predictor, coefficients);
  const double intercept = coefficients[problem.layout.predictors[predictor].first_coefficient];
  return std::sqrt(std::fmax(9, size * size - intercept * intercept));
}

EmMetric::EmMetric(const Problem& problem, const Vector& theta, const Evaluation& scoring)
    : EmMetric(problem, damped_blocks(problem, theta, scoring)) {}

EmMetric::EmMetric(const Problem& problem, const BlockMetric::Fill& fill)
    : components_(problem.components()), blocks_(problem, fill) {
  const std::vector<ParameterCluster>& clusters = problem.map.clusters();
  if (problem.uniform_gate() && !clusters.empty() && clusters.back().predictors.back() > problem.layout.first_logit()) {
    baseline_ = BlockMetric::factor(problem, clusters.back(),
                                    [&](int /*last*/, Matrix& block) { fill(problem.layout.first_logit(), block); });
  }
}

// The gate's information couples all its logits, which would take K^2 blocks. Instead each logit, the baseline too,
// takes (K - 1) / K of its own Newton step, and the baseline's is then subtracted from the others. That is exact for
// two components and for equal weights. Logits with different terms just take their own steps.
void EmMetric::solve(std::span<double> gradient) const {
  const std::size_t width = baseline_.size();
  const std::span<double> gate = gradient.last(width * (components_ - 1));
  Vector baseline(width);
  for (std::size_t first = 0; first < gate.size(); first += width) {
    add_scaled(baseline, 1, gate.subspan(first));
  }
  solve_lower(baseline_, baseline);
  solve_lower_transposed(baseline_, baseline);
  blocks_.solve(gradient);
  for (std::size_t first = 0; first < gate.size(); first += width) {
    add_scaled(gate.subspan(first, width), 1, baseline);
  }
  scale(gate, 1 - 1.0 / components_);
}

}  // namespace cumix
