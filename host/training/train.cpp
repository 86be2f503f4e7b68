#include "host/training/train.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "cumix/error.hpp"
#include "host/search/no_fit.hpp"
#include "host/solvers/solver.hpp"
#include "host/training/held_out.hpp"
#include "host/training/outcome.hpp"
#include "host/training/request.hpp"
#include "host/training/start_race.hpp"

namespace cumix {
namespace {

/// The most starts that are trained on all rows, if one after another collapses there.
constexpr int most_attempts = 4;
constexpr int probe_iterations = 10;

/// What some steps of EM from a point reveal. They never become part of a result.
///
/// Noisy steps of a given size cannot follow a scale to 0, so a component can stand at the brink of a collapse for
/// ever. Nor can training tell a maximum from a rate that is too high or too low.
struct Probe {
  Probe(Likelihood& objective, const Vector& theta)
      : health(health_at(objective, theta)),
        value(penalised_value(objective.problem, theta, health, objective.evaluate(theta, {}, search_smoothing))),
        ascent(theta) {
    complete(ascent, objective, {.max_iterations = probe_iterations, .smoothing = search_smoothing});
  }

  [[nodiscard]] double gain() const { return std::fmax(0, ascent.value - value); }

  Health health;  ///< At the point itself, like the next.
  double value;
  Ascent ascent;
};

class Training {
 public:
  Training(Likelihood& data, const Options& options, const Engine* validation)
      : data_(data),
        options_(options),
        split_(data, validation, options),
        rows_(split_.training()),
        request_(make_request(data, rows_, options)),
        sample_(rows_, sample_rows(data.problem, rows_.engine), {options.seed, Purpose::subsample}),
        course_(rows_, request_, split_.held_out(), split_.held_out_weight()),
        regimen_(options, course_.steps()) {
    report_.solver = options.solver;
  }

  SearchResult run(const Hints& hints) {
    StartRace race(sample_, request_, options_, report_);
    const std::vector<Vector> starts = race.run(hints);
    const auto sound = [&](const Probe& probe) {
      if (probe.ascent.status == Status::collapsed) {
        race.note_collapse(probe.ascent);
      }
      return probe.ascent.alive();
    };
    for (auto start = starts.begin(); start != starts.end() && report_.starts_finished < most_attempts; ++start) {
      if (sample_.whole() && starts.size() > 1 && !sound(Probe(sample_.objective(), *start))) {
        continue;
      }
      ++report_.starts_finished;
      Descent descent =
          course_.descend(*start, regimen_, [&](int epoch) { announce_epoch(data_.problem, regimen_, epoch); });
      if (descent.theta.empty()) {
        continue;
      }
      // A sample of all the rows has the same likelihood, and knows which rows are distinct.
      if (const Probe probe(sample_.whole() ? sample_.objective() : rows_, descent.theta); sound(probe)) {
        return result_of(std::move(descent), probe);
      }
    }
    throw NoFitError(why_no_fit(data_.problem, race.failure(), report_.starts));
  }

 private:
  /// The gain in the training rows' log-likelihood that the watched rows cannot tell from chance: a half for each
  /// parameter, and more if they are fewer.
  [[nodiscard]] double resolution() const {
    const double fewer = split_.held_out() == nullptr ? 1 : rows_.weighting.total / split_.held_out_weight();
    return rows_.weighting.unit() * std::fmax(1, 0.5 * std::fmin(data_.problem.map.size(), 2 * data_.problem.df())) *
           std::fmax(1, fewer);
  }

  SearchResult result_of(Descent descent, const Probe& probe) {
    SearchResult result = outcome_of(data_, split_, request_, regimen_, std::move(descent), report_);
    result.best.value = data_.evaluate(result.best.theta, {}).log_likelihood();
    result.best.health = probe.health;
    result.report.training.value().shortfall = probe.gain();
    // A decay that was asked for is meant to hold the fit away from the maximum.
    if (probe.gain() > resolution() && options_.weight_decay.value_or(0) == 0) {
      const bool ended = result.best.status == Status::converged;
      result.best.status = ended ? Status::stalled : result.best.status;
      result.report.stop_reason +=
          fmt::format(", with at least {:.3g} of log-likelihood left to gain; try {}", probe.gain(),
                      ended ? "another --learning-rate or --schedule, or the default solver" : "more --epochs");
    }
    return result;
  }

  Likelihood& data_;
  const Options& options_;
  Split split_;
  Likelihood& rows_;  ///< Those that are trained on.
  TrainingRequest request_;
  Sample sample_;
  Course course_;
  Regimen regimen_;
  SearchReport report_;
};

}  // namespace

SearchResult train(Likelihood& data, const Options& options, const Hints& hints, const Engine* validation) {
  if (data.problem.map.size() == 0) {
    throw InputError(fmt::format("the model has no free parameter for solver {} to train", options.solver));
  }
  return Training(data, options, validation).run(hints);
}

}  // namespace cumix
