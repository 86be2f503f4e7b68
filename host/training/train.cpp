#include "host/training/train.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "cumix/error.hpp"
#include "host/search/no_fit.hpp"
#include "host/solvers/finish.hpp"
#include "host/solvers/solver.hpp"
#include "host/training/held_out.hpp"
#include "host/training/start_race.hpp"

namespace cumix {
namespace {

/// The most starts that are trained on all rows, if one after another collapses there.
constexpr int most_attempts = 4;
constexpr int probe_iterations = 10;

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

TrainingRequest make_request(const Likelihood& training, const Options& options, LossPenalty penalty) {
  const ParameterMap& map = training.problem.map;
  TrainingRequest request{.batch_rows = batch_rows_for(options, training.engine.rows(), map.size()),
                          .optimiser = optimiser_for(options),
                          .penalty = std::move(penalty),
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
  return request;
}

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
        request_(make_request(rows_, options, loss_penalty(data))),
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
      Descent descent = course_.descend(*start, regimen_, [&](int epoch) { announce_epoch(epoch); });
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
  void announce_epoch(int epoch) const {
    data_.problem.announce(0.3 + 0.6 * epoch / regimen_.epochs, fmt::format("epoch {} of {}", epoch, regimen_.epochs));
  }

  /// The gain in the training rows' log-likelihood that the watched rows cannot tell from chance: a half for each
  /// parameter, and more if they are fewer.
  [[nodiscard]] double resolution() const {
    const double fewer = split_.held_out() == nullptr ? 1 : rows_.weighting.total / split_.held_out_weight();
    return rows_.weighting.unit() * std::fmax(1, 0.5 * std::fmin(data_.problem.map.size(), 2 * data_.problem.df())) *
           std::fmax(1, fewer);
  }

  [[nodiscard]] std::string why_stopped(const Descent& descent) const {
    return descent.out_of_patience ? fmt::format("the {} loss did not improve for {} epoch{}",
                                                 split_.held_out() == nullptr ? "training" : "held-out",
                                                 regimen_.patience, regimen_.patience == 1 ? "" : "s")
           : regimen_.anneals() || regimen_.patience == 0
               ? "it ran all its epochs"
               : fmt::format("it reached the limit of {} epoch{}", regimen_.epochs, regimen_.epochs == 1 ? "" : "s");
  }

  SearchResult result_of(Descent descent, const Probe& probe) {
    TrainingReport& training = report_.training.emplace(
        TrainingReport{.rows = rows_.engine.rows(),
                       .held_out_rows = split_.held_out() == nullptr ? 0 : split_.held_out()->rows(),
                       .batch_size = std::min(request_.batch_rows, rows_.engine.rows()),
                       .schedule = std::string(regimen_.schedule_name()),
                       .best_epoch = descent.best_epoch,
                       .undone_steps = descent.undone,
                       .shortfall = probe.gain()});
    report_.iterations = static_cast<int>(descent.history.size()) - 1;
    report_.stop_reason = why_stopped(descent);

    Ascent best(descent.theta);
    best.theta = descent.theta;
    best.value = data_.evaluate(best.theta, {}).log_likelihood();
    best.health = probe.health;
    const bool ended = descent.out_of_patience || regimen_.anneals() || regimen_.patience == 0;
    best.status = ended ? Status::converged : Status::iteration_limit;
    // A decay that was asked for is meant to hold the fit away from the maximum.
    if (probe.gain() > resolution() && options_.weight_decay.value_or(0) == 0) {
      best.status = ended ? Status::stalled : best.status;
      report_.stop_reason +=
          fmt::format(", with at least {:.3g} of log-likelihood left to gain; try {}", probe.gain(),
                      ended ? "another --learning-rate or --schedule, or the default solver" : "more --epochs");
    }
    for (const Epoch& epoch : descent.history) {
      const double weight = data_.weighting.total;
      best.trace.push_back({training.rows, -epoch.loss * weight - data_.user_scale(0, weight)});
    }
    training.history = std::move(descent.history);
    return {std::move(best), report_};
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
