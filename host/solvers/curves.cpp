#include "host/solvers/curves.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/model/joint_forms.hpp"

namespace cumix {
namespace {

double sum_of(std::span<const double> values) { return std::ranges::fold_left(values, 0.0, std::plus()); }

/// The intercept that these predictors have, and no others.
std::optional<int> intercept_of(const Problem& problem, const std::vector<int>& predictors) {
  const std::vector<Reported>& all = problem.map.reported();
  const auto found = std::ranges::find_if(all, [&](const Reported& entry) {
    return entry.column == Reported::intercept && entry.predictors == predictors;
  });
  return found == all.end() ? std::nullopt : std::optional(static_cast<int>(found - all.begin()));
}

/// By point: the sum of what two lines have for the cell above it and the cell below.
void add_sides(std::span<double> sum, double factor, std::span<const double> lower, std::span<const double> upper) {
  add_scaled(sum, factor, lower);
  add_scaled(sum.subspan(1), factor, upper);
}

void add_gradient(std::span<double> sum, double factor, const Evaluation& scoring, const Predictor& predictor,
                  int term) {
  const auto of = [&](int own) { return scoring.engine_gradient().subspan(predictor.indexed[own].first_coefficient); };
  add_sides(sum, factor, of(term), of(term + 1));
}

/// In units of the variance that the earlier columns leave of the first.
double relative_covariance(const Ellipse& ellipse, int own, int other) {
  double covariance = 0;
  for (int j = 0; j <= std::min(own, other); ++j) {
    covariance += ellipse.factor(own, j) * ellipse.factor(other, j);
  }
  return covariance * std::pow(ellipse.inverse(own, own), 2);
}

/// The means of a correlated vector are smoothed one by one, so each needs its own residuals in the place of its score.
void add_residuals(std::span<double> sum, const Problem& problem, const Vector& theta, const Evaluation& scoring,
                   int predictor, int term) {
  const Role& role = problem.structure.roles[predictor];
  const Joint& joint = *problem.layout.joint_of(role.response);
  const Ellipse ellipse(problem.layout, joint.components[role.component], problem.map.to_engine(theta));
  const int own = role.response - joint.first_response;
  for (int other = 0; other < joint.dimension(); ++other) {
    add_gradient(sum, relative_covariance(ellipse, own, other), scoring,
                 problem.layout.predictors[ellipse.members.location(other)], term);
  }
}

}  // namespace

std::vector<Curve> find_curves(const Problem& problem) {
  std::vector<Curve> curves;
  std::vector<int> phases(problem.layout.predictors.size());
  std::set<int> taken;
  for (int index = 0; index < problem.penalties.size(); ++index) {
    const Penalty& first = problem.penalties[index];
    if (!first.is_kernel() || (!first.siblings.empty() && first.siblings[0] != index)) {
      continue;
    }
    Curve& curve = curves.emplace_back(Curve{first.siblings.empty() ? std::vector{index} : first.siblings, true});
    std::vector<int> predictors;
    for (const int own : curve.penalties) {
      const std::vector<int>& theirs = problem.penalties[own].predictors;
      const std::optional<int>& intercept = curve.intercepts.emplace_back(intercept_of(problem, theirs));
      const bool baseline = theirs[0] == problem.layout.first_logit();
      curve.sets_level = curve.sets_level && (intercept ? !taken.contains(*intercept) : baseline);
      predictors.append_range(theirs);
    }
    std::ranges::for_each(predictors, [&](int predictor) { curve.phase = std::max(curve.phase, phases[predictor]); });
    std::ranges::for_each(predictors, [&](int predictor) { phases[predictor] = curve.phase + 1; });
    curve.intercepts.resize(curve.sets_level ? curve.intercepts.size() : 0);
    std::ranges::for_each(curve.intercepts, [&](std::optional<int> own) { taken.insert(own.value_or(-1)); });
  }
  return curves;
}

Bins read_bins(const Problem& problem, const Penalty& penalty, const Vector& theta, const Evaluation& scoring,
               double unit) {
  Bins bins(penalty.parameters.size());
  for (const int predictor : penalty.predictors) {
    const Role& role = problem.structure.roles[predictor];
    const Predictor& own = problem.layout.predictors[predictor];
    const auto& terms = problem.structure.terms(role).penalised;
    const int term = std::ranges::find(terms, penalty.term->name, &PenalisedTerm::name)->indexed.value();
    const auto add_line = [&](Vector& sum, double factor, int line) {
      add_sides(sum, factor, scoring.level_sums(predictor, term, line), scoring.level_sums(predictor, term + 1, line));
    };
    // The logits of a symmetric gate each take a share of their own step.
    add_line(bins.weight, 1 / penalty.share, 1);
    add_scaled(bins.overlap, 1 / penalty.share, scoring.level_sums(predictor, term, 1));
    add_scaled(bins.overlap, -1 / penalty.share, scoring.level_sums(predictor, term, 0));

    const Joint* const joint = role.response == Role::gate ? nullptr : problem.layout.joint_of(role.response);
    Vector rows(bins.rows.size());
    if (role.response == Role::gate) {
      add_line(rows, 4, 1);  // A row between two equal components counts as one.
    } else {
      add_line(rows, 1, 2);
    }
    // The sums of a joint's means all come with the factor of their weights.
    const double factor = joint == nullptr ? 1 : scoring.tally(role.component, Tally::mass) / (sum_of(rows) + 1e-300);
    add_scaled(bins.rows, factor / unit, rows);
    if (joint != nullptr && joint->components[role.component].correlated) {
      add_residuals(bins.total, problem, theta, scoring, predictor, term);
    } else {
      add_gradient(bins.total, 1, scoring, own, term);
    }
  }
  add_scaled(bins.total, 1, bins.totals_of(values_of(penalty, theta)));
  return bins;
}

double variance_factor(const Problem& problem, const Penalty& penalty, const Vector& theta, const Vector& shares) {
  const Role& role = problem.structure.roles[penalty.predictors[0]];
  const Joint* const joint = role.response == Role::gate ? nullptr : problem.layout.joint_of(role.response);
  if (joint == nullptr || !joint->components[role.component].correlated) {
    return penalty.share / shares[penalty.predictors[0]];
  }
  const Ellipse ellipse(problem.layout, joint->components[role.component], problem.map.to_engine(theta));
  const int own = role.response - joint->first_response;
  // Only the last column's weight is its whole complete-data information.
  return relative_covariance(ellipse, own, own) / shares[ellipse.members.location(joint->dimension() - 1)];
}

Vector values_of(const Penalty& penalty, const Vector& theta) {
  Vector values(penalty.parameters.size());
  std::ranges::transform(penalty.parameters, values.begin(), [&](int parameter) { return theta[parameter]; });
  return values;
}

Vector centring_of(const Penalty& penalty) {
  Vector weights = penalty.term->window.rows;
  scale(weights, 1 / sum_of(weights));
  return weights;
}

}  // namespace cumix
