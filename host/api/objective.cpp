#include "cumix/objective.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <ranges>

#include "cumix/cumix.hpp"
#include "host/api/arrays.hpp"
#include "host/api/define.hpp"
#include "host/api/loaded.hpp"
#include "host/inference/coefficients.hpp"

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
        sums_pass_(engine.prepare(plan_sums(problem.layout, {}))),
        sums_(sums_pass_->plan().sums.size) {
    posed.problem->watch = nullptr;
    for (Coefficient& coefficient : list_coefficients(problem, held_)) {
      names.push_back(std::move(coefficient.label));
    }
  }

  /// All of the layout's, on the user's scale.
  [[nodiscard]] Vector coefficients(std::span<const double> theta) const {
    check_size("theta", theta.size());
    Vector all = held_;
    for (std::size_t i = 0; i < theta.size(); ++i) {
      if (!std::isfinite(theta[i])) {
        throw InputError(fmt::format("{} is {} in theta, but must be a finite number", names[i], theta[i]));
      }
      for (const int place : problem.map.reported()[i].coefficients) {
        all[place] = theta[i];
      }
    }
    return all;
  }

  void check_size(std::string_view what, std::size_t size) const {
    if (size != names.size()) {
      throw InputError(fmt::format("{} has {} numbers, but the model has {} coefficients", what, size, names.size()));
    }
  }

  /// The gradient may be empty.
  double evaluate(std::span<const double> theta, std::span<double> gradient) {
    const Watch watch("objective");
    const Vector standardised = problem.map.standardised(problem.layout, coefficients(theta));
    const std::lock_guard lock(mutex_);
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

  /// `kind` is log_density or posterior.
  void write(Output::Kind kind, std::span<const double> theta, const OutputArray& out) {
    const Watch watch("objective by row");
    const bool posterior = kind == Output::Kind::posterior;
    const Vector standardised = problem.map.standardised(problem.layout, coefficients(theta));
    Delivery delivery{targets_of("the output", out, engine.rows(), posterior ? problem.components() : 1),
                      out.gpu != Array::host, engine.rows(), loaded.stored_rows, hardware.threads};
    if (!posterior) {
      delivery.targets[0].shift = posed.objective->user_scale(0, 1);
    }
    const std::lock_guard lock(mutex_);
    if (delivery.on_device) {
      await_output(readable(out));
    }
    std::unique_ptr<Pass>& pass = posterior ? posterior_pass_ : density_pass_;
    if (!pass) {
      Layout layout = problem.layout;
      layout.grouped = layout.grouped && posterior;
      std::vector<Output> outputs(delivery.targets.size());
      for (int j = 0; j < outputs.size(); ++j) {
        outputs[j] = {kind, j};
      }
      pass = engine.prepare(plan_outputs(layout, outputs));
    }
    pass->deliver({standardised}, delivery);
  }

  const Description description;
  const Hardware hardware;
  const Loaded loaded;
  const Posed posed;
  const Problem& problem;
  const Engine& engine;
  std::vector<std::string> names;

 private:
  void await_output(const Array& out) {
    if (place_of(out) != engine.device()) {
      throw InputError(fmt::format("the output is on {}, but the objective is on {}", place_of(out), engine.device()));
    }
    sweeper_ = sweeper_ ? sweeper_ : hardware.sweeper_for(out.gpu);
    check_reachable("the output", out, *sweeper_);
    sweeper_->await_caller();
  }

  const Vector held_;  ///< Right in the coefficients that theta does not set, such as those of offsets.
  std::mutex mutex_;
  std::unique_ptr<Pass> sums_pass_;
  std::unique_ptr<Pass> density_pass_;
  std::unique_ptr<Pass> posterior_pass_;
  Vector sums_;
  std::shared_ptr<const cuda::DeviceSweeper> sweeper_;
};

Objective::Objective(const Data& data, const Description& description, const Resources& resources) {
  Watch watch("loading an objective", resources.progress);
  if (description.k_max != 0 && description.k_max != description.k) {
    throw InputError("an objective has one number of components; give -k without a range");
  }
  if (description.entropy != 0) {
    throw InputError("an objective is the log-likelihood alone, so it takes no --entropy");
  }
  state_ = std::make_shared<State>(data, description, Options{resources}, watch);
  watch.throw_if_stopped();
}

const std::vector<std::string>& Objective::names() const { return state_->names; }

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
  state_->write(Output::Kind::log_density, theta, out);
}

void Objective::posteriors(std::span<const double> theta, const OutputArray& out) const {
  state_->write(Output::Kind::posterior, theta, out);
}

Model Objective::model(std::span<const double> theta) const {
  return Model(
      std::make_shared<Fitted>(given_model(state_->description, state_->problem, state_->coefficients(theta))));
}

}  // namespace cumix
