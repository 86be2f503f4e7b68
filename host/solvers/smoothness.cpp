#include "host/solvers/smoothness.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "host/solvers/local_model.hpp"

// Each round takes the information once, iterates the rule on the quadratic that it gives, and then refits.

namespace cumix {
namespace {

constexpr int most_rounds = 100;
/// A strength stops at these powers of e times the information: beyond, nothing changes but the rounding error.
constexpr double lowest = -26;
constexpr double highest = 14;

/// tr(S^- S_j) for each matrix, where S is their sum at these strengths.
Vector prior_traces(const Penalty& penalty, const Vector& strengths) {
  if (strengths.size() == 1) {
    return {static_cast<double>(penalty.parameters.size() - penalty.null_space.size()) / strengths[0]};
  }
  Matrix total(penalty.matrices[0].size());
  for (int j = 0; j < total.size(); ++j) {
    for (std::size_t matrix = 0; matrix < strengths.size(); ++matrix) {
      add_scaled(total.column(j), strengths[matrix], penalty.matrices[matrix].column(j));
    }
    for (const Vector& direction : penalty.null_space) {
      add_scaled(total.column(j), std::ranges::max(strengths) * direction[j], direction);
    }
  }
  BlockMetric::factor(total);
  const Matrix inverse = inverse_from_factor(total);
  Vector traces(strengths.size());
  for (std::size_t matrix = 0; matrix < traces.size(); ++matrix) {
    for (int j = 0; j < total.size(); ++j) {
      traces[matrix] += dot(inverse.column(j), penalty.matrices[matrix].column(j));
    }
  }
  return traces;
}

/// Where the logarithm of one strength should go, and whether that would still matter.
struct Advice {
  double step = 0;
  bool matters = false;
};

/// The rule sets the degrees of freedom that a matrix leaves to the data against its penalty. Half their difference is
/// the slope of the marginal likelihood. On the plateau of a huge strength both vanish, so there only a rise is idle.
Advice fellner_schall(double freedom, double penalty) {
  const double step = std::log(std::fmax(freedom, 1e-12) / std::fmax(penalty, 1e-12));
  return {step, std::fabs(freedom - penalty) > 2e-3 + 1e-4 * freedom || (step < -0.05 && freedom > 1e-7)};
}

/// Between its least and its most, the log odds of df fall with the logarithm of the strength, at a rate of up to 1.
Advice toward_df(const Penalty& penalty, double df) {
  const auto least = static_cast<double>(penalty.null_space.size());
  const auto most = static_cast<double>(penalty.parameters.size());
  const auto log_odds = [&](double value) {
    return std::log(std::fmax(value - least, 1e-5) / std::fmax(most - value, 1e-5));
  };
  return {log_odds(df) - log_odds(penalty.term->df), std::fabs(df - std::clamp(penalty.term->df, least, most)) > 2e-4};
}

class Chooser {
 public:
  Chooser(Problem& problem, Likelihood& data, Ascent& ascent, const AscentSettings& settings)
      : problem_(problem), data_(data), ascent_(ascent), settings_(settings) {
    const Penaliser penaliser(problem, ascent.health.weights);
    for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
      if (problem.penalties[index].automatic() && !problem.penalties[index].on_path()) {
        problem.strengths.of[index].values = penaliser.strengths(index);
        problem.strengths.of[index].relative = false;
        chosen_.push_back(index);
      }
    }
  }

  bool run() {
    for (int round = 0; round < most_rounds && !chosen_.empty() && !problem_.stopped(); ++round) {
      const Strengths before = problem_.strengths;
      const LocalModel model(data_, ascent_.theta, ascent_.health, true);
      const std::optional<Vector> start = iterate(model, before, round < 20 ? 4 : 0.5);
      if (!update_tilt() && !start) {
        return true;
      }
      Ascent next = ascent_.resumed();
      next.trial = start.value_or(ascent_.theta);
      next.iterations = 0;
      next.information = settings_.method == Method::newton ? model.metric(ascent_.health) : nullptr;
      if (!refit(next)) {
        problem_.strengths = before;
        return false;
      }
    }
    return chosen_.empty();
  }

 private:
  struct Pace {
    double factor = 1;
    double latest = 0;
  };

  /// The quadratic's maximum is usually the better start, but far from the truth it can be much the worse.
  bool refit(Ascent& next) {
    const auto value_at = [&](const Vector& theta) {
      return penalised_value(problem_, theta, ascent_.health, data_.evaluate(theta, {}, settings_.smoothing));
    };
    if (!(value_at(next.trial) >= value_at(ascent_.theta))) {
      next.trial = ascent_.theta;
    }
    complete(next, data_, settings_);
    Ascent* const only = &next;
    if (next.alive() && settings_.method == Method::newton) {
      renew_health({&only, 1}, data_, settings_);
    }
    if (next.alive()) {
      ascent_ = std::move(next);
      return true;
    }
    return false;
  }

  /// Moves each strength by at most `reach` powers of e. Returns the quadratic's maximum, or none if no change
  /// mattered.
  std::optional<Vector> iterate(const LocalModel& model, const Strengths& before, double reach) {
    const double size = std::min(problem_.map.size(), dense_parameters);
    const int most = static_cast<int>(std::clamp(3e9 / (size * size * size), 2.0, 25.0));
    paces_.clear();
    for (int inner = 0;; ++inner) {
      const Penaliser penaliser(problem_, ascent_.health.weights);
      LocalModel::Estimate estimate = model.at(penaliser);
      bool moved = false;
      for (const std::size_t index : chosen_) {
        problem_.strengths.of[index].df = estimate.df[index];
        if (inner < most) {
          moved = follow(index, advise(index, penaliser, estimate, model.observed()), before.of[index], reach) || moved;
        }
      }
      if (!moved) {
        return inner == 0 ? std::nullopt : std::optional(std::move(estimate.theta));
      }
    }
  }

  /// Without the observed information, nothing tells the logits of a symmetric gate apart, so they are advised as one.
  [[nodiscard]] std::vector<Advice> advise(std::size_t index, const Penaliser& penaliser,
                                           const LocalModel::Estimate& estimate, bool observed) const {
    const Penalty& penalty = problem_.penalties[index];
    const Vector& strengths = penaliser.strengths(index);
    const std::vector<int> members =
        observed || penalty.siblings.empty() ? std::vector{static_cast<int>(index)} : penalty.siblings;
    const auto mean = [&](auto of_member) {
      return std::ranges::fold_left(members | std::views::transform(of_member), 0.0, std::plus()) /
             static_cast<double>(members.size());
    };
    if (penalty.term->df > 0) {
      return std::vector(strengths.size(),
                         toward_df(penalty, mean([&](int own) { return estimate.df[own]; }) / penalty.share));
    }
    const Vector prior = prior_traces(penalty, strengths);
    std::vector<Advice> advice;
    for (std::size_t j = 0; j < strengths.size(); ++j) {
      const double trace = mean([&](int own) { return estimate.traces[own][j]; });
      const double roughness = mean([&](int own) { return penaliser.roughness(own, j, estimate.theta); });
      const double freedom = strengths[j] * (prior[j] - trace) * (observed ? 1 : penalty.share);
      advice.push_back(fellner_schall(freedom, strengths[j] * roughness * residual_share(penalty, estimate)));
    }
    return advice;
  }

  /// A scale fitted by maximum likelihood ignores the rows that its location's smooths use up. REML's does not, and so
  /// has less information by this factor. The tilt does the same for random effects.
  [[nodiscard]] double residual_share(const Penalty& penalty, const LocalModel::Estimate& estimate) const {
    const int predictor = penalty.predictors[0];
    const Role& role = problem_.structure.roles[predictor];
    if (role.response == Role::gate || role.parameter > 0 || penalty.term->kind != PenalisedTerm::Kind::smooth) {
      return 1;
    }
    const FamilyTraits& traits = problem_.structure.family(role).traits;
    double used = 1 + static_cast<double>(problem_.structure.terms(role).plain_columns().size());
    for (std::size_t index = 0; index < problem_.penalties.size(); ++index) {
      const Penalty& other = problem_.penalties[index];
      used +=
          other.predictors[0] == predictor && other.term->kind != PenalisedTerm::Kind::random ? estimate.df[index] : 0;
    }
    double rows = 0;
    std::ranges::for_each(penalty.predictors,
                          [&](int own) { rows += ascent_.health.mass[problem_.structure.roles[own].component]; });
    return traits.continuous() && traits.parameter_count > 1 ? std::fmax(0.05, 1 - data_.weighting.unit() * used / rows)
                                                             : 1;
  }

  /// Steps lengthen while they keep their direction. Returns whether one that matters was taken.
  bool follow(std::size_t index, const std::vector<Advice>& advice, const Strength& before, double reach) {
    const double centre = std::log(strength_scale(problem_, problem_.penalties[index], ascent_.health.weights));
    bool moved = false;
    for (std::size_t j = 0; j < advice.size(); ++j) {
      Pace& pace = paces_[{index, j}];
      pace = {advice[j].step * pace.latest > 0 ? std::fmin(1.6 * pace.factor, 30) : 1, advice[j].step};
      double& strength = problem_.strengths.of[index].values[j];
      const double from = std::log(strength);
      const double start = std::log(before.values[j]);
      const double to = std::clamp(from + pace.factor * advice[j].step, start - reach, start + reach);
      const bool has_room = advice[j].step > 0 ? from < centre + highest : from > centre + lowest;
      if (advice[j].matters && has_room && std::fabs(to - from) > 1e-9) {
        strength = std::exp(to);
        moved = true;
      }
    }
    return moved;
  }

  /// Random effects absorb a residual for each of their degrees of freedom, so a scale fitted beside them is too small.
  /// Integrating them out adds -log|J + S| / 2 to the objective, whose slope in the scale's intercept is -df / 2 times
  /// that of the logarithm of the location's information. Returns whether it changed noticeably.
  bool update_tilt() {
    const Layout& layout = problem_.layout;
    Vector absorbed(layout.predictors.size());
    for (const std::size_t index : chosen_) {
      const Penalty& penalty = problem_.penalties[index];
      for (const int predictor : penalty.predictors) {
        if (penalty.term->kind == PenalisedTerm::Kind::random && predictor < layout.first_logit()) {
          absorbed[predictor] += problem_.strengths.of[index].df * ascent_.health.weights[predictor] /
                                 strength_scale(problem_, penalty, ascent_.health.weights);
        }
      }
    }
    Vector tilt(problem_.map.size());
    bool changed = false;
    problem_.strengths.tilt.resize(tilt.size());
    for (int parameter = 0; parameter < problem_.map.size(); ++parameter) {
      const Reported& entry = problem_.map.reported()[parameter];
      for (const int shape : entry.predictors) {
        if (entry.column == Reported::intercept && problem_.structure.roles[shape].parameter == 1 &&
            absorbed[shape - 1] > 0) {
          tilt[parameter] -= 0.5 * absorbed[shape - 1] * information_slope(parameter, shape - 1);
        }
      }
      changed = changed || std::fabs(tilt[parameter] - problem_.strengths.tilt[parameter]) >
                               0.01 + 1e-3 * std::fabs(tilt[parameter]);
    }
    if (changed) {
      problem_.strengths.tilt = std::move(tilt);
    }
    return changed;
  }

  double information_slope(int parameter, int location) {
    constexpr double step = 0.01;
    const auto log_information = [&](double shift) {
      Vector theta = ascent_.theta;
      theta[parameter] += shift;
      const Evaluation scoring = data_.evaluate(theta, health_request, settings_.smoothing);
      return std::log(scoring.scoring_weight(location) /
                      scoring.tally(problem_.structure.roles[location].component, Tally::mass));
    };
    const double slope = (log_information(step) - log_information(-step)) / (2 * step);
    return std::isfinite(slope) ? slope : 0;
  }

  Problem& problem_;
  Likelihood& data_;
  Ascent& ascent_;
  const AscentSettings& settings_;
  std::vector<std::size_t> chosen_;
  std::map<std::pair<std::size_t, std::size_t>, Pace> paces_;  ///< By penalty and matrix.
};

}  // namespace

bool choose_smoothness(Problem& problem, Likelihood& data, Ascent& ascent, AscentSettings settings) {
  settings.method = problem.has_newton() ? Method::newton : Method::accelerated_em;
  settings.tolerance = 1e-6;
  settings.renew_after = 8;
  settings.confirms = false;
  return Chooser(problem, data, ascent, settings).run();
}

}  // namespace cumix
