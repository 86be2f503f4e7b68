#include "host/solvers/ascent.hpp"

#include <algorithm>
#include <map>

namespace cumix {

Ascent Ascent::resumed() const {
  Ascent next(theta);
  next.health = health;
  next.iterations = iterations;
  next.variant = variant;
  next.stream = stream;
  next.trace = trace;
  return next;
}

double penalised_value(const Problem& problem, const Vector& theta, const Health& health,
                       const Evaluation& evaluation) {
  return evaluation.value() - Penaliser(problem, health.weights).value(theta);
}

Information penalised_information(const Likelihood& objective, const Vector& theta, const Health& health, Matrix matrix,
                                  double floor) {
  const Problem& problem = objective.problem;
  const Penaliser penaliser(problem, health.weights);
  Matrix penalty(problem.penalties.empty() ? 0 : matrix.size());
  penaliser.each_curvature(theta, objective.weighting.total,
                           [&](int row, int column, double value) { penalty(row, column) += value; });
  const std::vector<bool> free = penaliser.support(theta);
  for (int j = 0; j < penalty.size(); ++j) {
    for (int i = 0; i < penalty.size() && !free[j]; ++i) {
      matrix(i, j) = matrix(j, i) = i == j ? health.weights[problem.map.reported()[j].predictors[0]] : 0;
    }
  }
  return {problem, std::move(matrix), std::move(penalty), health.precisions, objective.weighting.mean, floor};
}

std::shared_ptr<const Information> newton_metric(const Likelihood& objective, const Vector& theta, const Health& health,
                                                 const Evaluation& evaluation) {
  return std::make_shared<Information>(penalised_information(objective, theta, health, evaluation.information(), 1e-9));
}

SumRequest next_request(const Ascent& ascent, const Likelihood& objective, const AscentSettings& settings) {
  if (settings.method == Method::newton) {
    return {ascent.information ? Curvature::none : Curvature::observed};
  }
  // The whole block of a smooth costs more than the rest of the pass. In a search, secants make up for it sooner,
  // unless each component has its own range of the covariates.
  const Problem& problem = objective.problem;
  const bool spares_blocks =
      settings.method == Method::accelerated_em && objective.weighting.stands_for > 1 &&
      problem.structure.covariates == 0 && problem.structure.terms(problem.structure.roles.back()).constant() &&
      std::ranges::any_of(problem.penalties, [](const Penalty& own) { return !own.matrices.empty(); });
  SumRequest request = settings.method >= Method::lbfgs || spares_blocks ? health_request : objective.scoring_request();
  request.assignment = settings.assignment;
  return request;
}

void advance(std::span<Ascent* const> ascents, Likelihood& objective, const AscentSettings& settings, int evaluations) {
  for (int done = 0; done < evaluations; ++done) {
    std::map<SumRequest, std::vector<Ascent*>> batches;
    const bool stopped = objective.problem.stopped();
    for (Ascent* ascent : ascents) {
      if (stopped && ascent->status == Status::running && !ascent->theta.empty()) {
        ascent->status = Status::iteration_limit;
      }
      if (ascent->status == Status::running) {
        batches[next_request(*ascent, objective, settings)].push_back(ascent);
      }
    }
    if (batches.empty()) {
      return;
    }
    for (const auto& entry : batches) {
      const std::vector<Ascent*>& batch = entry.second;
      std::vector<Point> trials(batch.size());
      std::ranges::transform(batch, trials.begin(), [&](const Ascent* ascent) {
        const RandomKey own{settings.seed, Purpose::labels, ascent->stream};
        return Point{&ascent->trial, ascent->variant, {own.bits(ascent->trace.size()), Purpose::labels}};
      });
      objective.evaluate(trials, entry.first, settings.smoothing, [&](std::size_t index, const Evaluation& evaluation) {
        step(*batch[index], objective, settings, evaluation);
      });
    }
  }
}

void renew_health(std::span<Ascent* const> ascents, Likelihood& objective, const AscentSettings& settings) {
  std::vector<Point> points(ascents.size());
  std::ranges::transform(ascents, points.begin(),
                         [](const Ascent* ascent) { return Point{&ascent->theta, ascent->variant}; });
  objective.evaluate(points, health_request, settings.smoothing, [&](std::size_t index, const Evaluation& evaluation) {
    Ascent& ascent = *ascents[index];
    ascent.health = assess_health(objective, ascent.theta, evaluation);
    ascent.status = ascent.health.collapse == Collapse::none ? ascent.status : Status::collapsed;
  });
}

void complete(Ascent& ascent, Likelihood& objective, const AscentSettings& settings) {
  Ascent* const only = &ascent;
  advance({&only, 1}, objective, settings, std::numeric_limits<int>::max());
}

}  // namespace cumix
