#include "host/solvers/em_metric.hpp"

#include <cmath>

namespace cumix {
namespace {

/// Keeps a step within the limit, and vanishes with the gradient. That of a penalised slope does not, so such a
/// predictor goes by its intercept.
Vector damping_at(const Problem& problem, const Vector& theta, const Evaluation& scoring) {
  const Vector coefficients = problem.map.to_engine(theta);
  Vector damping(problem.layout.predictors.size());
  for (int predictor = 0; predictor < damping.size(); ++predictor) {
    // A lasso may have more free slopes than rows.
    damping[predictor] = (problem.sparse() ? 1e-4 : 1e-11) * scoring.scoring_weight(predictor);
    // The engine's gradient by a correlation says nothing of the step in the frame, which the limit on length bounds.
    const Role& role = problem.structure.roles[predictor];
    const Joint* const joint = problem.layout.joint_of(role.response);
    const bool in_cone =
        joint != nullptr && joint->shape.kind == FormShape::Kind::triangular && role.extra != Role::Extra::df;
    if (!in_cone && !problem.has_units(predictor)) {
      const bool penalised = !problem.structure.terms(problem.structure.roles[predictor]).penalised.empty();
      const auto rows = problem.layout.coefficients_of(predictor, std::span(problem.map.engine()));
      const auto gradient = problem.layout.coefficients_of(predictor, scoring.engine_gradient());
      double square = 0;
      for (std::size_t j = 0; j < (penalised ? 1 : rows.size()); ++j) {
        square += rows[j].terms.size() == 1 ? gradient[j] * gradient[j] : 0;
      }
      damping[predictor] += 0.25 * std::sqrt(square) / step_limit(problem, predictor, coefficients);
    }
  }
  return damping;
}

BlockMetric penalised_metric(const Problem& problem, const Evaluation& scoring, const Penaliser& penaliser,
                             const std::vector<bool>& free, const Vector& damping) {
  BlockMatrix matrix = scoring_matrix(problem, scoring, free, Vector(damping.size(), 1), damping);
  penaliser.each_quadratic([&](int row, int column, double value) { matrix.add(row, column, value); });
  return BlockMetric(std::move(matrix));
}

}  // namespace

// The logits of a symmetric gate each take (K - 1) / K of their own step, which is exact for two and for equal weights.
BlockMatrix scoring_matrix(const Problem& problem, const Evaluation& scoring, const std::vector<bool>& free,
                           std::span<const double> factors, std::span<const double> damping) {
  const Layout& layout = problem.layout;
  const auto factor = [&](int predictor) {
    const bool symmetric = predictor >= layout.first_logit() && problem.structure.symmetric_gate();
    return factors[predictor] / (symmetric ? 1 - 1.0 / layout.components : 1);
  };
  const auto pattern =
      free.empty() ? problem.map.pattern() : std::make_shared<BlockPattern>(problem.map.pattern()->only(free));
  BlockMatrix matrix(problem, pattern, [&](int predictor, std::span<const int> entries, Matrix& block) {
    scoring.add_scoring_block(predictor, layout.predictors[predictor].block, entries, factor(predictor), block);
    problem.add_gram(layout.predictors[predictor].block, entries, damping[predictor], block);
  });
  for (int predictor = 0; predictor < layout.predictors.size(); ++predictor) {
    const Predictor& own = layout.predictors[predictor];
    for (int t = 0; t < own.indexed.size(); ++t) {
      const IndexedTerm& term = own.indexed[t];
      const std::span<const double> weights = scoring.level_sums(predictor, t, 0);
      const double times = factor(predictor);
      matrix.add_levels(problem, term,
                        [&](int level) { return times * weights[level] + damping[predictor] / term.levels; });
      for (int j = 0; !term.binned && !scoring.level_sums(predictor, t, j + 1).empty(); ++j) {
        matrix.add_cross(problem, own.first_coefficient + j, term, times, scoring.level_sums(predictor, t, j + 1));
      }
    }
  }
  return matrix;
}

double step_limit(const Problem& problem, int predictor, std::span<const double> coefficients) {
  const double size = problem.size_of(predictor, coefficients);
  const double intercept = coefficients[problem.layout.predictors[predictor].first_coefficient];
  return std::sqrt(std::fmax(9, size * size - intercept * intercept));
}

EmMetric::EmMetric(const Problem& problem, const Vector& theta, const Evaluation& scoring, const Penaliser& penaliser,
                   const std::vector<bool>& free)
    : EmMetric(problem, scoring, penaliser, free, damping_at(problem, theta, scoring)) {}

EmMetric::EmMetric(const Problem& problem, const Evaluation& scoring, const Penaliser& penaliser,
                   const std::vector<bool>& free, const Vector& damping)
    : components_(problem.components()),
      free_(free),
      blocks_(penalised_metric(problem, scoring, penaliser, free, damping)) {
  const Layout& layout = problem.layout;
  const Terms& gate = problem.structure.terms(problem.structure.roles.back());
  const std::vector<ParameterCluster>& clusters = problem.map.pattern()->clusters();
  if (layout.gate != nullptr || !problem.uniform_gate() || !gate.penalised.empty() || !gate.indexed.empty() ||
      clusters.empty() || clusters.back().predictors.back() <= layout.first_logit() ||
      is_emptied(problem, scoring, 0)) {
    return;
  }
  baseline_ = BlockMatrix::of_cluster(
      problem, *problem.map.pattern(), clusters.back(), [&](int last, std::span<const int> entries, Matrix& block) {
        scoring.add_scoring_block(layout.first_logit(), layout.predictors[last].block, entries, 1, block);
        problem.add_gram(layout.predictors[last].block, entries, damping[layout.first_logit()], block);
      });
  BlockMetric::factor(baseline_);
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
    add_scaled(gate.subspan(first, width), free_.empty() || free_[gradient.size() - gate.size() + first] ? 1 : 0,
               baseline);
  }
  scale(gate, 1 - 1.0 / components_);
}

}  // namespace cumix
