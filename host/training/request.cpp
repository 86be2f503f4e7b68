#include "host/training/request.hpp"

#include <algorithm>
#include <ranges>

#include "host/model/penaliser.hpp"
#include "host/solvers/solver.hpp"
#include "host/training/regimen.hpp"

namespace cumix {
namespace {

/// The problem's penalties, as terms of the mean loss.
LossPenalty loss_penalty(const Likelihood& data) {
  const double weight = data.weighting.total;
  // Strengths are absolute here, so the predictors' weights only set their upper limit.
  const Penaliser penaliser(data.problem, Vector(data.problem.layout.predictors.size(), 1e3 * weight));
  LossPenalty penalty{.linear = data.problem.strengths.tilt};
  scale(penalty.linear, -1 / weight);
  penaliser.each_quadratic([&](int row, int column, double value) {
    if (row <= column) {
      penalty.quadratic.push_back({row, column, value / weight});
    }
  });
  for (const Penaliser::Group& group : penaliser.groups()) {
    penalty.groups.push_back({std::ranges::to<std::vector>(group.parameters), group.strength / weight});
  }
  return penalty;
}

void add_network_decays(const Problem& problem, LossPenalty& penalty) {
  const ModelLayout& layout = problem.layout;
  for (int parameter = problem.map.structured(); parameter < problem.map.size(); ++parameter) {
    const Reported& entry = problem.map.reported()[parameter];
    const auto next = std::ranges::upper_bound(layout.networks, entry.coefficients[0], {}, &Network::first_coefficient);
    const NetworkShape& shape = problem.structure.design.networks[layout.shapes[next - layout.networks.begin() - 1]];
    if (const double decay = shape.decay.value_or(0); decay > 0 && entry.column == Reported::weight) {
      penalty.quadratic.push_back({parameter, parameter, decay});
    }
  }
}

}  // namespace

TrainingRequest make_request(const Likelihood& data, const Likelihood& training, const Options& options) {
  const ParameterMap& map = training.problem.map;
  TrainingRequest request{.batch_rows = batch_rows_for(options, training.engine.rows(), map.structured()),
                          .optimiser = optimiser_for(options),
                          .penalty = loss_penalty(data),
                          .decay = Vector(map.size())};
  const double decay = weight_decay_for(options);
  const bool decoupled = Solver(options).mini_batch->decoupled_decay.has_value();
  for (int parameter = 0; parameter < map.size() && decay > 0; ++parameter) {
    if (map.reported()[parameter].column == Reported::intercept) {
      continue;
    }
    if (decoupled) {
      request.decay[parameter] = decay;
    } else {
      request.penalty.quadratic.push_back({parameter, parameter, decay});
    }
  }
  add_network_decays(training.problem, request.penalty);
  return request;
}

}  // namespace cumix
