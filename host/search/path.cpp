#include "host/search/path.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "host/solvers/local_model.hpp"

namespace cumix {
namespace {

/// Up to so many parameters, each fit on a path takes its degrees of freedom from the observed information.
constexpr int cheap_information = 200;

class Path {
 public:
  Path(Problem& problem, Likelihood& data, const AscentSettings& settings, bool lassos)
      : problem_(problem), data_(data), settings_(settings), lassos_(lassos) {
    for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
      if (problem.penalties[index].on_path() && problem.penalties[index].term->sparse() == lassos) {
        members_.push_back(index);
      }
    }
  }

  std::vector<PathRow> run(Ascent& ascent) {
    if (members_.empty()) {
      return {};
    }
    const Strengths start = problem_.strengths;
    best_ = {ascent, start};
    const bool crowded = !visit(ascent);
    walk(ascent, lassos_ ? 1 / 0.9 : 1.6);
    std::ranges::reverse(rows_);
    problem_.strengths = start;
    if (!crowded) {
      walk(ascent, lassos_ ? 0.9 : 1 / 1.6);
    }
    std::tie(ascent, problem_.strengths) = std::move(best_.value());
    return std::move(rows_);
  }

 private:
  /// Goes on until the fits are clearly worse than the best, or nothing is left to change.
  void walk(Ascent ascent, double ratio) {
    const double margin = data_.weighting.unit() * (10 + 5 * std::log(1 + data_.weighting.total));
    double last_df = -1;
    for (int step = 0; step < 150 && (step == 0 || !problem_.stopped()); ++step) {
      for (const std::size_t index : members_) {
        problem_.strengths.of[index].values[0] *= ratio;
      }
      ascent = ascent.resumed();
      ascent.iterations = 0;
      complete(ascent, data_, settings_);
      if (!ascent.alive() || (!visit(ascent) && ratio < 1) || ranking_bic(data_, ascent) > best_bic_ + margin) {
        return;
      }
      const Penaliser penaliser(problem_, ascent.health.weights);
      double df = 0;
      double size = 0;
      double value = 0;
      for (const std::size_t index : members_) {
        df += problem_.strengths.of[index].df;
        size += static_cast<double>(problem_.penalties[index].parameters.size()) * problem_.penalties[index].share;
        value += penaliser.value(index, ascent.theta);
      }
      // A lasso at z standard errors costs each slope z^2 in BIC.
      // Dependent columns keep a ridge's df under its size.
      const double left = lassos_ ? size * std::pow(problem_.strengths.of[members_[0]].values[0], 2)
                                  : 3 * (df - std::exchange(last_df, df)) + value;
      if ((ratio > 1 ? df : left) < 0.02) {
        return;
      }
    }
  }

  /// Returns false, and notes nothing, if some predictor has as many slopes as half its rows.
  bool visit(const Ascent& ascent) {
    update_df(problem_, data_, ascent, problem_.map.size() <= cheap_information);
    std::map<int, double> slopes;
    for (const std::size_t index : members_) {
      const std::vector<int>& predictors = problem_.penalties[index].predictors;
      double rows = 0;
      for (const int predictor : predictors) {
        const Role& role = problem_.structure.roles[predictor];
        rows += role.response == Role::gate ? data_.weighting.total : ascent.health.mass[role.component];
      }
      const double df = slopes[predictors[0]] += problem_.strengths.of[index].df;
      if (df >= 1 && df >= 0.5 * rows / std::fmin(1, data_.weighting.mean)) {
        return false;
      }
    }
    const double loglik = data_.user_scale(ascent.trace.back().loglik, data_.weighting.total);
    rows_.push_back({lassos_ ? "lasso" : "ridge", problem_.strengths.of[members_[0]].values[0], problem_.df(), loglik,
                     -2 * loglik + problem_.df() * std::log(data_.weighting.total)});
    if (const double bic = ranking_bic(data_, ascent); bic < best_bic_) {
      best_bic_ = bic;
      best_ = {ascent, problem_.strengths};
    }
    return true;
  }

  Problem& problem_;
  Likelihood& data_;
  const AscentSettings& settings_;
  bool lassos_;
  std::vector<std::size_t> members_;
  std::vector<PathRow> rows_;
  std::optional<std::pair<Ascent, Strengths>> best_;
  double best_bic_ = HUGE_VAL;
};

}  // namespace

double ranking_bic(const Likelihood& data, const Ascent& ascent) {
  const Problem& problem = data.problem;
  double candidates = 0;
  double chosen = 0;
  for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
    if (const Penalty& penalty = problem.penalties[index]; penalty.on_path() && penalty.term->sparse()) {
      candidates += static_cast<double>(penalty.parameters.size());
      chosen += problem.strengths.of[index].df;
    }
  }
  const double extension = candidates > data.weighting.total ? chosen * std::log(std::fmax(1, candidates)) : 0;
  return -2 * (ascent.trace.back().loglik - ascent.health.penalty) + problem.df() * std::log(data.weighting.total) +
         extension;
}

std::vector<PathRow> follow_path(Problem& problem, Likelihood& data, Ascent& ascent, AscentSettings settings,
                                 bool lassos) {
  settings.method = Method::accelerated_em;
  settings.tolerance = 1e-4;
  return Path(problem, data, settings, lassos).run(ascent);
}

}  // namespace cumix
