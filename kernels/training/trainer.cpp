#include "kernels/training/trainer.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace cumix {

PassPlan without_gradient(PassPlan plan) {
  std::erase_if(plan.steps, [](const Step& step) {
    const auto* const network = std::get_if<NetworkStep>(&step);
    return std::holds_alternative<StageStep<GradientStage>>(step) || std::holds_alternative<BackwardStep>(step) ||
           std::holds_alternative<LevelStep>(step) || (network != nullptr && network->backward);
  });
  return plan;
}

SumRequest batch_request(const Layout& layout) {
  return {.dropout = std::ranges::any_of(layout.networks, [](const Network& own) { return own.dropout > 0; })};
}

Trainer::Trainer(const TrainingRequest& request, Row rows, Row units)
    : optimiser_(request.optimiser),
      coordinates_(request),
      batches_(request.summer ? Batches(request.batches, units, 1) : Batches(rows, units, request.batch_rows)),
      loss_factor_(-static_cast<double>(batches_.count) / request.total_weight),
      summer_(request.summer) {}

Standing Trainer::start(std::span<const double> theta) {
  reset(coordinates_.from_theta(theta));
  return standing();
}

Standing Trainer::epoch(RandomKey key, double rate) {
  run_batches(Shuffle(key, batches_.units), rate);
  return standing();
}

std::string Trainer::state() {
  std::string bytes;
  visit_state(
      [&](std::span<std::byte> part) { bytes.append(reinterpret_cast<const char*>(part.data()), part.size()); });
  return bytes;
}

void Trainer::restore(std::string_view state) {
  visit_state([&](std::span<std::byte> part) {
    state.remove_prefix(state.copy(reinterpret_cast<char*>(part.data()), part.size()));
  });
}

Standing Trainer::standing() {
  Standing result = read_back();
  result.penalty += coordinates_.penalty_at(result.theta);
  result.theta = coordinates_.to_theta(result.theta);
  return result;
}

StepArrays Trainer::blank_arrays(int parameters) const {
  // Over a few epochs the batches' noise cancels, and a single batch has none.
  const double remembered_steps = 1 + 3 * static_cast<double>(batches_.count - 1);
  return {.stride = Coordinates::stride_for(parameters),
          .groups = static_cast<int>(coordinates_.strengths.size()),
          .retention = 1 - 1 / remembered_steps};
}

Row Trainer::most_rows(std::span<const Row> group_starts, Row units) {
  if (group_starts.empty()) {
    return units;
  }
  std::vector<Row> sizes(group_starts.size() - 1);
  std::transform(group_starts.begin() + 1, group_starts.end(), group_starts.begin(), sizes.begin(), std::minus());
  const auto end = sizes.begin() + units;
  std::nth_element(sizes.begin(), end - 1, sizes.end(), std::greater());
  return std::accumulate(sizes.begin(), end, Row{0});
}

}  // namespace cumix
