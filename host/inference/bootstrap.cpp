#include "host/inference/bootstrap.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/inference/coefficients.hpp"
#include "host/search/draws.hpp"
#include "host/solvers/local_model.hpp"
#include "host/solvers/refit.hpp"
#include "host/solvers/solver.hpp"
#include "kernels/math/samplers.hpp"

namespace cumix {
namespace {

/// Where weights count copies, each copy is resampled on its own: as a Poisson count, which costs the same for any
/// weight. Otherwise n units are drawn from the n.
void resample(const Engine& engine, RandomKey key, std::span<double> weights) {
  if (copies_of(std::ranges::max(weights)) > 1) {
    Draws draws(key);
    auto uniform = [&] { return draws.uniform(); };
    weigh_units(engine, weights, [&](Row /*unit*/, double weight) {
      return weight * draw_poisson(copies_of(weight), uniform) / copies_of(weight);
    });
    return;
  }
  const Row units = unit_count(engine);
  std::vector<std::int32_t> counts(units);
  for (Row draw = 0; draw < units; ++draw) {
    ++counts[static_cast<Row>(key.uniform(draw) * static_cast<double>(units))];
  }
  weigh_units(engine, weights, [&](Row unit, double weight) { return weight * counts[unit]; });
}

/// By linear interpolation between the order statistics.
double percentile(std::span<const double> sorted, double probability) {
  const double place = probability * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
}

/// A replicate whose maximum is at infinity stops wherever the tolerance lets it, and would swamp a standard deviation.
/// So values are held within 6 robust standard deviations of the median. Returns whether over 1% were not.
bool winsorise(Vector& estimates, std::span<const double> sorted) {
  const double median = percentile(sorted, 0.5);
  const double reach = 3 * (percentile(sorted, 0.8413) - percentile(sorted, 0.1587));
  const auto far =
      std::ranges::count_if(estimates, [&](double estimate) { return std::fabs(estimate - median) > reach; });
  for (double& estimate : estimates) {
    estimate = reach > 0 ? std::clamp(estimate, median - reach, median + reach) : estimate;
  }
  return reach > 0 && 100 * far > std::ssize(estimates);
}

/// `estimates` has a vector of the replicates for each coefficient.
void summarise_replicates(std::vector<Vector> estimates, bool had_errors, double level, Fitted& fitted) {
  std::vector<Coefficient>& coefficients = fitted.summary.coefficients;
  const double divisor = fitted.summary.bootstrap_replicates - 1;
  fitted.covariance.clear();
  std::vector<std::string> unstable;
  for (std::size_t i = 0; i < coefficients.size(); ++i) {
    Vector sorted = estimates[i];
    std::ranges::sort(sorted);
    const bool covered = std::ranges::binary_search(fitted.covered, static_cast<int>(i));
    const bool determined = coefficients[i].std_error || !had_errors || !covered || is_selected(coefficients[i]);
    // Most replicates of a slope may be exact zeros, which makes none of the others an outlier.
    if (!is_selected(coefficients[i]) && winsorise(estimates[i], sorted) && determined &&
        coefficients[i].block.empty()) {
      unstable.push_back(coefficients[i].label);
    }
    const double mean =
        determined ? std::accumulate(estimates[i].begin(), estimates[i].end(), 0.0) / (divisor + 1) : NAN;
    std::ranges::transform(estimates[i], estimates[i].begin(), [&](double estimate) { return estimate - mean; });
    for (std::size_t j = 0; covered && j < fitted.covered.size() && fitted.covered[j] <= i; ++j) {
      fitted.covariance.push_back(dot(estimates[i], estimates[fitted.covered[j]]) / divisor);
    }
    if (determined) {
      set_error(coefficients[i], norm(estimates[i]) / std::sqrt(divisor), level);
      coefficients[i].lower = percentile(sorted, (1 - level) / 2);
      coefficients[i].upper = percentile(sorted, (1 + level) / 2);
    }
  }
  if (!unstable.empty()) {
    fitted.summary.warnings.push_back(
        fmt::format("some bootstrap replicates run far off in {}; go by the intervals there, not the errors",
                    fmt::join(unstable, ", ")));
  }
}

/// Resampled rows keep their levels' random effects, so replicates lack the variance of drawing other levels. This adds
/// what a fresh draw of the prior's mean would change, to first order. Resampling the levels as groups needs none.
class PriorShifts {
 public:
  PriorShifts(Likelihood& data, const Vector& theta, std::uint64_t seed) : draws_({seed, Purpose::simulation}) {
    const Problem& problem = data.problem;
    const auto fixed_by_rows = [&](const Penalty& penalty) {
      return penalty.term->kind == PenalisedTerm::Kind::random && penalty.term->axes[0].name != problem.structure.group;
    };
    if (std::ranges::none_of(problem.penalties, fixed_by_rows)) {
      return;
    }
    const Health health = health_at(data, theta);
    const Penaliser penaliser(problem, health.weights);
    metric_ = LocalModel(data, theta, health, true).at(penaliser).metric;
    roots_.resize(theta.size());
    for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
      for (const int parameter : problem.penalties[index].parameters) {
        roots_[parameter] = fixed_by_rows(problem.penalties[index]) ? std::sqrt(penaliser.strengths(index)[0]) : 0;
      }
    }
  }

  void shift(Vector& replicate) {
    if (metric_) {
      const auto uniform = [&] { return draws_.uniform(); };
      Vector pull(roots_.size());
      std::ranges::transform(roots_, pull.begin(), [&](double root) { return root * draw_normal(uniform); });
      metric_->solve(pull);
      add_scaled(replicate, 1, pull);
    }
  }

 private:
  Draws draws_;
  std::shared_ptr<const BlockMetric> metric_;  ///< Null if there is nothing to add.
  Vector roots_;                               ///< By parameter: of the prior's precision.
};

}  // namespace

Vector align_labels(const Problem& problem, const Vector& replicate, const Vector& fit,
                    std::span<const double> precisions) {
  const Vector found = problem.map.to_engine(replicate);
  const Vector wanted = problem.map.to_engine(fit);
  Vector gap(found.size());
  // How far the replicate's component `from` is from the fit's `to`, in that one's scale.
  const auto distance = [&](int from, int to) {
    double sum = 0;
    for (int j = 0; j < problem.roles_of(to).size(); ++j) {
      const int predictor = problem.first_predictor(to) + j;
      std::ranges::transform(all_coefficients_of(problem.layout, problem.first_predictor(from) + j, std::span(found)),
                             all_coefficients_of(problem.layout, predictor, std::span(wanted)),
                             all_coefficients_of(problem.layout, predictor, std::span(gap)).begin(), std::minus());
      sum += precisions[predictor] * std::pow(problem.size_of(predictor, gap), 2);
    }
    return sum;
  };
  std::vector<int> order(problem.components());
  std::iota(order.begin(), order.end(), 0);
  for (bool changed = true; std::exchange(changed, false);) {
    for (int a = 0; a < order.size(); ++a) {
      for (int b = 0; b < a; ++b) {
        if (problem.interchangeable(a, b) && distance(order[a], b) + distance(order[b], a) <
                                                 (1 - 1e-9) * (distance(order[a], a) + distance(order[b], b))) {
          std::swap(order[a], order[b]);
          changed = true;
        }
      }
    }
  }
  return std::ranges::is_sorted(order) ? replicate : problem.adopt(problem, replicate, order);
}

void add_bootstrap_errors(Likelihood& data, const Vector& theta, const Options& options, Fitted& fitted) {
  const Problem& problem = data.problem;
  Summary& summary = fitted.summary;
  const Refitter refitter(data, theta, Solver(options).finishing);
  PriorShifts prior(data, theta, options.seed);
  std::vector<Vector> estimates(problem.map.size());
  const auto edit = [&](int replicate, std::span<double> weights) {
    resample(data.engine, {options.seed, Purpose::bootstrap, static_cast<std::uint32_t>(replicate)}, weights);
  };
  for_each_batch(data, weight_slot(data.engine), options.bootstrap, edit, [&](Likelihood& batch, int first, int count) {
    problem.announce(1.0 * first / options.bootstrap, "bootstrap");
    for (const Ascent& ascent : refitter.run(batch, count)) {
      if (ascent.status == Status::converged) {
        Vector aligned = align_labels(problem, ascent.theta, theta, refitter.health().precisions);
        prior.shift(aligned);
        centre_gate(problem, aligned);
        const Vector values = reported_values(problem, problem.map.to_user(aligned));
        for (std::size_t i = 0; i < values.size(); ++i) {
          estimates[i].push_back(values[i]);
        }
        ++summary.bootstrap_replicates;
      }
    }
  });
  if (problem.stopped()) {
    summary.bootstrap_replicates = 0;
    summary.warnings.emplace_back("the bootstrap was stopped, so the errors are not the bootstrap's");
    return;
  }
  const int failed = options.bootstrap - summary.bootstrap_replicates;
  if (summary.bootstrap_replicates < 2) {
    summary.warnings.push_back(
        fmt::format("{} of {} bootstrap replicates had no valid fit, so the errors are not the bootstrap's", failed,
                    options.bootstrap));
    return;
  }
  if (failed > 0) {
    summary.warnings.push_back(fmt::format(
        "{} of {} bootstrap replicates collapsed or did not converge, and are left out", failed, options.bootstrap));
  }
  summary.errors = "bootstrap";
  summarise_replicates(std::move(estimates), !fitted.covariance.empty(), options.level, fitted);
}

}  // namespace cumix
