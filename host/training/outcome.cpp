#include "host/training/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cumix {

void announce_epoch(const Problem& problem, const Regimen& regimen, int epoch) {
  problem.announce(0.3 + 0.6 * epoch / regimen.epochs, fmt::format("epoch {} of {}", epoch, regimen.epochs));
}

SearchResult outcome_of(Likelihood& data, const Split& split, const TrainingRequest& request, const Regimen& regimen,
                        Descent descent, SearchReport report) {
  const Row rows = split.training().engine.rows();
  const bool ran_its_course = regimen.anneals() || regimen.patience == 0;
  report.iterations = static_cast<int>(descent.history.size()) - 1;
  report.stop_reason = descent.out_of_patience ? fmt::format("the {} loss did not improve for {} epoch{}",
                                                             split.held_out() == nullptr ? "training" : "held-out",
                                                             regimen.patience, regimen.patience == 1 ? "" : "s")
                       : ran_its_course        ? "it ran all its epochs"
                                               : fmt::format("it reached the limit of {} epoch{}", regimen.epochs,
                                                             regimen.epochs == 1 ? "" : "s");

  Ascent best(descent.theta);
  best.theta = descent.theta;
  best.status = descent.out_of_patience || ran_its_course ? Status::converged : Status::iteration_limit;
  for (const Epoch& epoch : descent.history) {
    const double weight = data.weighting.total;
    best.trace.push_back({rows, -epoch.loss * weight - data.user_scale(0, weight)});
  }
  report.training = {.rows = rows,
                     .held_out_rows = split.held_out() == nullptr ? 0 : split.held_out()->rows(),
                     .batch_size = std::min(request.batch_rows, rows),
                     .schedule = std::string(regimen.schedule_name()),
                     .best_epoch = descent.best_epoch,
                     .undone_steps = descent.undone,
                     .shortfall = NAN,
                     .history = std::move(descent.history)};
  return {std::move(best), std::move(report)};
}

}  // namespace cumix
