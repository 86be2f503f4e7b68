#include "cumix/objective.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <ranges>

#include "cumix/cumix.hpp"
#include "host/api/arrays.hpp"
#include "host/api/define.hpp"
#include "host/api/loaded.hpp"
#include "host/inference/coefficients.hpp"
#include "host/model/passes.hpp"
#include "host/model/stand_ins.hpp"
#include "host/model/weights.hpp"
#include "host/search/starts.hpp"
#include "host/solvers/em_metric.hpp"
#include "host/solvers/m_step.hpp"
#include "host/training/networks.hpp"

namespace cumix {

class Objective::State {
 public:
  State(const Data& data, Description given, const Options& options, Watch& watch)
      : description(std::move(given)),
        hardware(options),
        loaded(data, description, options, watch, true),
        posed(loaded.pose(description.k)),
        problem(*posed.problem),
        engine(posed.objective->engine),
        held_(problem.map.to_user(Vector(problem.map.size()))),
        size_(problem.map.size()) {
    posed.problem->watch = nullptr;
    if (posed.skeleton) {
      posed.skeleton->watch = nullptr;
    }
  }

  const std::vector<std::string>& names() const {
    std::call_once(named_, [&] {
      for (Coefficient& coefficient : list_coefficients(problem, held_)) {
        names_.push_back(std::move(coefficient.label));
      }
      for (const Reported& entry : problem.map.reported() | std::views::drop(names_.size())) {
        names_.push_back(weight_name(problem.structure, problem.layout, entry.coefficients[0]));
      }
    });
    return names_;
  }

  /// The continuous ones.
  [[nodiscard]] std::vector<int> responses() const {
    auto all =
        std::views::iota(0, static_cast<int>(problem.structure.families.size())) | std::ranges::to<std::vector>();
    std::erase_if(all, [&](int response) { return !problem.structure.families[response][0]->traits.continuous(); });
    return all;
  }

  Vector start(std::uint64_t seed) {
    const Watch watch("objective's start");
    const std::lock_guard lock(mutex_);
    const Problem& plain = posed.skeleton ? *posed.skeleton : problem;
    const Likelihood rows(plain, engine, hardware.threads, posed.objective->weighting);
    const Sample sample(rows, sample_rows(plain, engine), {seed, Purpose::subsample});
    const Vector start = make_starts(Sketcher(sample), seed, 0, 1, SmallGroups::left)[0];
    const Vector theta = problem.structure.has_kernels() ? from_skeleton(problem, plain, start)
                                                         : with_weights(problem, start, {seed, Purpose::weights});
    return reported_values(problem, problem.map.to_user(theta));
  }

  double em_step(std::span<double> given, double ridge) {
    const Watch watch("EM step");
    if (posed.skeleton) {
      throw InputError(
          fmt::format("a {} has no EM step; use the gradient", problem.structure.neural() ? "network" : "kernel term"));
    }
    const Vector theta = problem.project(problem.map.standardised(problem.layout, coefficients(given)));
    const std::lock_guard lock(mutex_);
    Likelihood& likelihood = *posed.objective;
    const Evaluation scoring = likelihood.evaluate(theta, likelihood.scoring_request());
    if (!scoring.finite()) {
      std::ranges::fill(given, NAN);
      return -HUGE_VAL;
    }
    const Vector gradient = scoring.gradient();
    Vector direction = gradient;
    EmMetric(problem, theta, scoring, Penaliser(problem, Vector(problem.layout.predictors.size())), {})
        .solve(direction);
    Vector next = theta;
    add_scaled(next, 1, direction);
    if (has_closed_form(problem)) {
      apply_closed_forms(problem, {theta, scoring, gradient, direction, {}, ridge}, next);
    }
    std::ranges::copy(reported_values(problem, problem.map.to_user(next)), given.begin());
    return likelihood.user_scale(scoring.log_likelihood(), likelihood.weighting.total);
  }

  /// All of the layout's, on the user's scale.
  [[nodiscard]] Vector coefficients(std::span<const double> theta) const {
    check_size("theta", theta.size());
    Vector all = held_;
    for (std::size_t i = 0; i < theta.size(); ++i) {
      if (!std::isfinite(theta[i])) {
        throw InputError(fmt::format("{} is {} in theta, but must be a finite number", names()[i], theta[i]));
      }
      for (const int place : problem.map.reported()[i].coefficients) {
        all[place] = theta[i];
      }
    }
    return all;
  }

  void check_size(std::string_view what, std::size_t size) const {
    if (size != size_) {
      throw InputError(fmt::format("{} has {} numbers, but the model has {} coefficients", what, size, size_));
    }
  }

  /// The gradient may be empty.
  double evaluate(std::span<const double> theta, std::span<double> gradient) {
    const Watch watch("objective");
    const Vector standardised = problem.map.standardised(problem.layout, coefficients(theta));
    const std::lock_guard lock(mutex_);
    if (!sums_pass_) {
      sums_pass_ = prepare_sums(engine, problem.layout, {}, problem.epsilon());
      sums_.resize(sums_pass_->plan().sums.size);
    }
    sums_pass_->sum({standardised}, sums_);
    const Evaluation evaluation(problem, sums_pass_->plan(), sums_);
    if (!std::isfinite(evaluation.log_likelihood())) {
      std::ranges::fill(gradient, NAN);
      return -HUGE_VAL;
    }
    const Vector all = problem.map.user_gradient(problem.layout, evaluation.engine_gradient());
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      gradient[i] = 0;
      for (const int place : problem.map.reported()[i].coefficients) {
        gradient[i] += all[place];
      }
    }
    return posed.objective->user_scale(evaluation.log_likelihood(), posed.objective->weighting.total);
  }

  enum class ByRow : std::uint8_t { log_density, posterior, cluster, slope };

  void write(ByRow kind, std::span<const double> theta, const OutputArray& out) {
    const Watch watch("objective by row");
    const Vector standardised = problem.map.standardised(problem.layout, coefficients(theta));
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Pass>& pass = passes_[kind];
    pass = pass ? std::move(pass) : prepare(kind);
    Delivery delivery{targets_of("the output", out, engine.rows(), std::ssize(pass->plan().output_lines)),
                      out.gpu != Array::host, engine.rows(), loaded.stored_rows, hardware.threads};
    if (kind == ByRow::log_density || kind == ByRow::cluster) {
      delivery.targets[0].shift = kind == ByRow::cluster ? 1 : posed.objective->user_scale(0, 1);
    }
    if (delivery.on_device) {
      await_output(readable(out));
    }
    pass->deliver({standardised}, delivery);
  }

  const Description description;
  const Hardware hardware;
  const Loaded loaded;
  const Posed posed;
  const Problem& problem;
  const Engine& engine;

 private:
  std::unique_ptr<Pass> prepare(ByRow kind) {
    if (kind == ByRow::slope) {
      if (responses().empty()) {
        throw InputError("no response is continuous, so there is no gradient by the response");
      }
      return prepare_slopes(
          engine, problem.layout, responses(),
          problem.scaling.responses | std::views::transform(&Standardisation::scale) | std::ranges::to<Vector>());
    }
    std::vector<Output> outputs(kind == ByRow::posterior ? problem.components() : 1);
    for (int j = 0; j < outputs.size(); ++j) {
      outputs[j] = {kind == ByRow::posterior ? Output::Kind::posterior
                    : kind == ByRow::cluster ? Output::Kind::cluster
                                             : Output::Kind::log_density,
                    j};
    }
    if (kind == ByRow::log_density && problem.layout.grouped) {
      by_row_ = problem.layout;
      by_row_.grouped = false;
      return prepare_outputs(engine, by_row_, outputs);
    }
    return prepare_outputs(engine, problem.layout, outputs);
  }

  void await_output(const Array& out) {
    if (place_of(out) != engine.device()) {
      throw InputError(fmt::format("the output is on {}, but the objective is on {}", place_of(out), engine.device()));
    }
    sweeper_ = sweeper_ ? sweeper_ : hardware.sweeper_for(out.gpu);
    check_reachable("the output", out, *sweeper_);
    sweeper_->await_caller();
  }

  const Vector held_;  ///< Right in the coefficients that theta does not set, such as those of offsets.
  std::size_t size_;
  mutable std::once_flag named_;
  mutable std::vector<std::string> names_;
  std::mutex mutex_;
  ModelLayout by_row_;
  std::unique_ptr<Pass> sums_pass_;
  std::map<ByRow, std::unique_ptr<Pass>> passes_;
  Vector sums_;
  std::shared_ptr<const cuda::DeviceSweeper> sweeper_;
};

Objective::Objective(const Data& data, const Description& description, const Resources& resources) {
  Watch watch("loading an objective", resources.progress);
  if (description.k_max != 0 && description.k_max != description.k) {
    throw InputError("an objective has one number of components; give -k without a range");
  }
  if (description.entropy != 0 || !description.prior.empty()) {
    throw InputError("an objective is the log-likelihood alone, so it takes no --entropy or --prior");
  }
  state_ = std::make_shared<State>(data, description, Options{resources}, watch);
  watch.throw_if_stopped();
}

const std::vector<std::string>& Objective::names() const { return state_->names(); }

std::size_t Objective::size() const { return state_->problem.map.size(); }

int Objective::components() const { return state_->problem.components(); }

std::string Objective::device() const { return state_->engine.device(); }

std::int64_t Objective::rows() const { return state_->engine.rows(); }

std::vector<std::int64_t> Objective::row_numbers() const {
  const std::vector<Row>& kept = state_->loaded.table_rows;
  return kept.empty() ? std::views::iota(Row{0}, rows()) | std::ranges::to<std::vector>() : kept;
}

double Objective::value(std::span<const double> theta) const { return state_->evaluate(theta, {}); }

double Objective::value_and_gradient(std::span<const double> theta, std::span<double> gradient) const {
  state_->check_size("theta", theta.size());
  state_->check_size("the gradient", gradient.size());
  return state_->evaluate(theta, gradient);
}

void Objective::log_densities(std::span<const double> theta, const OutputArray& out) const {
  state_->write(State::ByRow::log_density, theta, out);
}

void Objective::posteriors(std::span<const double> theta, const OutputArray& out) const {
  state_->write(State::ByRow::posterior, theta, out);
}

void Objective::clusters(std::span<const double> theta, const OutputArray& out) const {
  state_->write(State::ByRow::cluster, theta, out);
}

void Objective::response_gradient(std::span<const double> theta, const OutputArray& out) const {
  state_->write(State::ByRow::slope, theta, out);
}

std::vector<std::string> Objective::response_names() const {
  std::vector<std::string> names;
  for (const int response : state_->responses()) {
    std::ranges::transform(state_->problem.structure.design.responses[response].values, std::back_inserter(names),
                           &DesignColumn::name);
  }
  return names;
}

std::vector<double> Objective::start(std::uint64_t seed) const { return state_->start(seed); }

double Objective::em_step(std::span<double> theta, double ridge) const {
  if (!(ridge >= 0 && ridge < HUGE_VAL)) {
    throw InputError(fmt::format("the ridge is {}, but must be a finite number from 0 up", ridge));
  }
  return state_->em_step(theta, ridge);
}

Model Objective::model(std::span<const double> theta) const {
  return Model(
      std::make_shared<Fitted>(given_model(state_->description, state_->problem, state_->coefficients(theta))));
}

}  // namespace cumix
