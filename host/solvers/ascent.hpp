#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cumix/summary.hpp"
#include "host/model/information.hpp"
#include "host/solvers/conjugation.hpp"
#include "host/solvers/health.hpp"
#include "host/solvers/proximal.hpp"
#include "host/solvers/trust_region.hpp"

// Every solver is one ascent on the problem's Manifold. They differ in the metric that turns a gradient into a step,
// and in how earlier steps correct it: as in L-BFGS, unless the method says otherwise.

namespace cumix {

enum class Method : std::uint8_t {
  em,              ///< The complete-data information, uncorrected.
  accelerated_em,  ///< The same, corrected.
  lbfgs,           ///< A multiple of the identity, corrected. In a model that is not plain, the next one's metric.
  descent,         ///< Each predictor's total weight times X'X, and each cone's mass times its own metric; uncorrected.
  conjugate,       ///< The same, with conjugate directions.
  trust_region,    ///< The same, as the measure of a region in which Newton's method is trusted.
  newton,          ///< The observed information at an earlier point, corrected, and renewed now and then.
};

/// An ascent that rounding keeps from its tolerance has converged all the same if it promises no more than this: its
/// estimates are within 0.015 standard errors of the maximum.
inline constexpr double unnoticeable_gain = 1e-4;

struct AscentSettings {
  Method method = Method::accelerated_em;
  double tolerance = 1e-4;  ///< On the gain that the next step promises, for rows of weight 1.
  int max_iterations = 2000;
  double smoothing = 0;
  int renew_after = 1;   ///< For newton: iterations.
  bool confirms = true;  ///< For newton: whether convergence needs fresh curvature.
  /// Under `drawn` and `given` there is no line search: each step is taken, and the ascent ends at the iteration limit.
  Assignment assignment = Assignment::posterior;
  std::uint64_t seed = 0;  ///< For `drawn`.
};

enum class Status : std::uint8_t {
  running,
  converged,
  iteration_limit,
  stalled,     ///< No step raises the likelihood, though the gradient promises that one should.
  collapsed,   ///< See Health.
  impossible,  ///< The likelihood is not finite at the start.
};

/// The whole state of one ascent. `step` moves it on by one evaluation.
struct Ascent {
  /// A step and the fall of the gradient along it.
  struct Secant {
    Vector step;
    Vector fall;
    double product = 0;
  };

  explicit Ascent(Vector start, int variant = 0) : trial(std::move(start)), variant(variant) {}

  Vector trial;  ///< Where the next evaluation is due.
  Status status = Status::running;
  int iterations = 0;
  int variant = 0;                ///< Of the engine's rows.
  std::uint32_t stream = 0;       ///< Keeps its draws apart from those of others.
  std::vector<TraceEntry> trace;  ///< Of the standardised responses.

  Vector theta;  ///< The best point so far; empty before the first evaluation.
  double value = -std::numeric_limits<double>::infinity();  ///< The log-likelihood less the penalties.
  /// Relative penalties differ between ascents, so for ranking they are given back, and a lasso's slopes are charged as
  /// in BIC.
  double credit = 0;
  Vector gradient;     ///< Of the value without the lassos.
  double promise = 0;  ///< The gain that the full step promises: half the squared Newton decrement, in its metric.
  Health health;       ///< As of the latest scoring pass.

  Heading heading;
  std::optional<Heading> uncorrected;  ///< The one to fall back on, unless it is in use.
  std::vector<bool> free;              ///< The parameters that it may move; empty if they are all.
  std::shared_ptr<const std::vector<bool>>
      movable;  ///< If there is one, it limits those further than the problem does.
  double length = 1;
  double boost = 1;  ///< Grows while the likelihood is convex along the steps.
  int failures = 0;  ///< Of the current line search.
  int idle = 0;      ///< Iterations since the value or the promise last set a record.
  double least_promise = std::numeric_limits<double>::infinity();
  std::vector<Secant> secants;
  Conjugation conjugation;
  TrustRegion region;

  std::shared_ptr<const Information> information;  ///< For newton. If null, the next evaluation supplies it.
  int information_age = 0;
  bool escaping = false;  ///< The direction is one of upward curvature.
  bool emptying = false;  ///< The trial is taken whatever its value, since it empties a collapsed component.

  [[nodiscard]] bool alive() const { return status != Status::collapsed && status != Status::impossible; }
  [[nodiscard]] double score() const { return value + credit - health.penalty; }

  /// A fresh ascent from the best point, which keeps all that is not about the next step.
  [[nodiscard]] Ascent resumed() const;
};

/// What the ascent needs of its next evaluation.
SumRequest next_request(const Ascent& ascent, const Likelihood& objective, const AscentSettings& settings);

/// Takes the evaluation at `ascent.trial`, and sets either the next trial or a final status.
void step(Ascent& ascent, const Likelihood& objective, const AscentSettings& settings, const Evaluation& evaluation);

/// Gives each running ascent up to so many evaluations, all in the same passes. If the caller has asked to stop, one
/// that has a point ends there, as at its limit of iterations.
void advance(std::span<Ascent* const> ascents, Likelihood& objective, const AscentSettings& settings, int evaluations);

/// Runs one ascent to its end.
void complete(Ascent& ascent, Likelihood& objective, const AscentSettings& settings);

/// Assesses the health of each at its best point, in the same passes, and marks those that have collapsed.
void renew_health(std::span<Ascent* const> ascents, Likelihood& objective, const AscentSettings& settings);

/// What an ascent maximises, at the theta of an evaluation.
double penalised_value(const Problem& problem, const Vector& theta, const Health& health, const Evaluation& evaluation);

/// A matrix of information with the penalties' curvature, factored. Slopes that a lasso holds at zero are cut off from
/// the rest. `floor` is as for Information.
Information penalised_information(const Likelihood& objective, const Vector& theta, const Health& health, Matrix matrix,
                                  double floor);

/// That of an evaluation that has observed curvature, for Newton steps.
std::shared_ptr<const Information> newton_metric(const Likelihood& objective, const Vector& theta, const Health& health,
                                                 const Evaluation& evaluation);

}  // namespace cumix
