#include "host/solvers/local_scoring.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/solvers/anderson.hpp"

namespace cumix {
namespace {

/// The most that a predictor without units moves at a point, in one step.
constexpr double longest_step = 2;

/// What a sweep through all phases makes of a theta.
struct Sweep {
  Vector theta;
  Vector information;   ///< By parameter, roughly.
  double movement = 0;  ///< Half the squares of its steps, each times its information.
  Status status = Status::running;
  Health health;  ///< These two are of the theta that it started from.
  double log_likelihood = 0;
};

/// Where acceleration makes no headway, plain sweeps take over for a while. Those that swing to and fro are cut short.
class Pace {
 public:
  void observe(double movement, const Vector& residual) {
    const bool record = movement < 0.9 * least_movement_;
    least_movement_ = record ? movement : least_movement_;
    idle_ = record ? 0 : idle_ + 1;
    if (plain_ > 0) {
      --plain_;
      share_ *= dot(residual, residual_) < -0.5 * dot(residual_, residual_) ? 0.7 : 1;
      least_movement_ = HUGE_VAL;
    } else if (idle_ >= patience) {
      plain_ = patience * ++pauses_;
    }
    residual_ = residual;
  }

  [[nodiscard]] bool accelerates() const { return plain_ == 0; }
  [[nodiscard]] bool has_struggled() const { return pauses_ > 1; }
  [[nodiscard]] double share() const { return share_; }

 private:
  static constexpr int patience = 15;

  double share_ = 1;
  double least_movement_ = HUGE_VAL;
  int idle_ = 0;
  int plain_ = 0;
  int pauses_ = 0;
  Vector residual_;
};

class Backfit {
 public:
  Backfit(Likelihood& data, const Smoothers& smoothers)
      : data_(data), problem_(data.problem), smoothers_(smoothers), curves_(find_curves(problem_)) {
    std::vector<bool> parametric(problem_.map.size(), true);
    std::set<int> curved;
    int phases = 0;
    for (const Curve& curve : curves_) {
      for (const int index : curve.penalties) {
        curved.insert_range(problem_.penalties[index].predictors);
      }
      for (const std::optional<int>& intercept : curve.intercepts) {
        if (intercept) {
          parametric[*intercept] = false;
        }
      }
      phases = std::max(phases, curve.phase + 1);
    }
    // A slope beside a curve would take up the bias of its smoothing.
    for (int parameter = 0; parameter < problem_.map.size(); ++parameter) {
      const Reported& entry = problem_.map.reported()[parameter];
      const bool beside = std::ranges::any_of(entry.predictors, [&](int own) { return curved.contains(own); });
      parametric[parameter] = parametric[parameter] && (entry.column == Reported::intercept || !beside);
    }
    for (std::vector<bool> waiting = parametric; movable_.size() < phases || std::ranges::contains(waiting, true);) {
      movable_.push_back(
          std::make_shared<std::vector<bool>>(beside_curves(parametric, static_cast<int>(movable_.size()))));
      std::ranges::transform(waiting, *movable_.back(), waiting.begin(), std::greater());
    }
  }

  Sweep sweep(const Vector& from) {
    Sweep result{from, Vector(from.size())};
    for (int phase = 0; phase < movable_.size(); ++phase) {
      const Vector theta = result.theta;
      const Evaluation scoring = data_.evaluate(theta, data_.scoring_request(), search_smoothing);
      if (!scoring.finite()) {
        result.status = Status::impossible;
        return result;
      }
      Ascent others(theta);
      others.movable = movable_[phase];
      step(others, data_, {.method = Method::em, .smoothing = search_smoothing}, scoring);
      if (phase == 0 || !others.alive()) {
        result.health = others.health;
        result.log_likelihood = scoring.log_likelihood();
      }
      if (!others.alive()) {
        result.status = others.status;
        return result;
      }
      result.movement += others.promise;
      for (int parameter = 0; parameter < theta.size(); ++parameter) {
        if (phase == 0) {
          result.information[parameter] = others.health.weights[problem_.map.reported()[parameter].predictors[0]];
        }
        result.theta[parameter] = (*movable_[phase])[parameter] ? others.trial[parameter] : theta[parameter];
      }
      for (const Curve& curve : curves_) {
        if (curve.phase == phase) {
          smooth(curve, theta, scoring, result);
        }
      }
    }
    return result;
  }

 private:
  /// Those of the parameters whose predictors have no curve in the phase.
  [[nodiscard]] std::vector<bool> beside_curves(std::vector<bool> parameters, int phase) const {
    std::set<int> busy;
    for (const Curve& curve : curves_) {
      for (const int index : curve.phase == phase ? curve.penalties : std::vector<int>()) {
        busy.insert_range(problem_.penalties[index].predictors);
      }
    }
    for (int parameter = 0; parameter < parameters.size(); ++parameter) {
      parameters[parameter] =
          parameters[parameter] && std::ranges::none_of(problem_.map.reported()[parameter].predictors,
                                                        [&](int own) { return busy.contains(own); });
    }
    return parameters;
  }

  void smooth(const Curve& curve, const Vector& theta, const Evaluation& scoring, Sweep& result) const {
    std::vector<Vector> steps;
    std::vector<Vector> weights;
    const Vector centring = centring_of(problem_.penalties[curve.penalties[0]]);
    Vector common(centring.size());  // What all the logits of a gate would move by, to no effect.
    for (const int index : curve.penalties) {
      const Penalty& penalty = problem_.penalties[index];
      Bins bins = read_bins(problem_, penalty, theta, scoring, data_.weighting.unit());
      const Vector values = values_of(penalty, theta);
      Vector& step = steps.emplace_back(smoothers_.at(index)(bins));
      add_scaled(step, -1, values);
      if (!problem_.has_units(penalty.predictors[0])) {
        std::ranges::for_each(step, [](double& own) { own = std::clamp(own, -longest_step, longest_step); });
      }
      const double share = penalty.siblings.empty() ? 0 : 1.0 / problem_.components();
      add_scaled(common, share, values);
      add_scaled(common, share, step);
      weights.push_back(std::move(bins.weight));
    }
    double baseline = 0;
    for (std::size_t j = 0; j < steps.size(); ++j) {
      const Penalty& penalty = problem_.penalties[curve.penalties[j]];
      add_scaled(steps[j], -1, common);
      const double level = dot(centring, steps[j]) + dot(centring, values_of(penalty, theta));
      for (std::size_t point = 0; point < centring.size(); ++point) {
        result.theta[penalty.parameters[point]] += steps[j][point] - level;
        result.information[penalty.parameters[point]] = weights[j][point];
        result.movement += 0.5 * weights[j][point] * std::pow(steps[j][point] - (curve.sets_level ? 0 : level), 2);
      }
      if (curve.sets_level && curve.intercepts[j]) {
        result.theta[curve.intercepts[j].value()] += level - baseline;
      } else {
        baseline = level;
      }
    }
  }

  Likelihood& data_;
  const Problem& problem_;
  const Smoothers& smoothers_;
  std::vector<Curve> curves_;
  std::vector<std::shared_ptr<const std::vector<bool>>> movable_;  ///< By phase: the parameters that take an EM step.
};

}  // namespace

void score_locally(Ascent& ascent, Likelihood& data, const Smoothers& smoothers, const AscentSettings& settings) {
  constexpr int most_halvings = 20;
  const double rounding = 1e3 * std::pow(data.problem.epsilon(), 2) * data.weighting.total;
  const double tolerance = std::fmax(settings.tolerance * data.weighting.unit(), rounding);
  Backfit backfit(data, smoothers);
  Anderson anderson;
  Pace pace;
  Sweep latest{.movement = HUGE_VAL};
  ascent.trial = ascent.theta;
  ascent.status = Status::running;
  for (int halvings = 0; ascent.status == Status::running;) {
    Sweep sweep = backfit.sweep(ascent.trial);
    const bool sound = sweep.status == Status::running && std::isfinite(sweep.movement);
    if (anderson.mixing() && !(sound && sweep.movement < 4 * latest.movement)) {
      anderson = {};
      ascent.trial = latest.theta;
    } else if (sweep.status == Status::collapsed) {
      ascent.health = sweep.health;
      ascent.status = Status::collapsed;
    } else if (!sound) {
      anderson = {};
      std::ranges::transform(ascent.trial, ascent.theta, ascent.trial.begin(),
                             [](double a, double b) { return 0.5 * (a + b); });
      if (++halvings > most_halvings) {
        ascent.status = ascent.trace.empty() ? Status::impossible : Status::stalled;
      }
    } else {
      latest = std::move(sweep);
      ascent.theta = ascent.trial;
      ascent.health = latest.health;
      ascent.trace.push_back({data.engine.rows(), latest.log_likelihood});
      Vector residual(latest.theta.size());
      for (std::size_t j = 0; j < residual.size(); ++j) {
        residual[j] = (latest.theta[j] - ascent.theta[j]) * std::sqrt(std::fabs(latest.information[j]));
        latest.theta[j] = std::lerp(ascent.theta[j], latest.theta[j], pace.share());
      }
      pace.observe(latest.movement, residual);
      if (!pace.accelerates()) {
        anderson = {};
      }
      ascent.trial = anderson.next(latest.theta, residual);
      data.problem.manifold.settle(ascent.trial);
      const double enough = std::fmax(tolerance, pace.has_struggled() ? unnoticeable_gain * data.weighting.unit() : 0);
      const bool spent = ++ascent.iterations >= settings.max_iterations || data.problem.stopped();
      ascent.status = latest.movement < enough ? Status::converged : spent ? Status::iteration_limit : Status::running;
    }
  }
}

}  // namespace cumix
