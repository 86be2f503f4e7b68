#include "host/solvers/health.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace cumix {
namespace {

/// The size below which a factor's residuals, on the link scale, may be nothing but rounding: that of the data as it
/// was read, and that of the engine's sum of terms.
double rounding_scale(const Problem& problem, const Factor& factor, const Vector& theta) {
  double terms = 1;
  for (const Affine& row : problem.layout.coefficients_of(factor.first_predictor, std::span(problem.map.engine()))) {
    terms += std::fabs(row(theta));
  }
  const Standardisation response = problem.scaling.responses[factor.response];
  const double margin = problem.precision == Precision::float32 ? 16 : 1000;
  return margin * problem.epsilon() * terms + 1e-15 * std::fabs(response.centre) / response.scale;
}

/// For a family whose first parameter is a scale, and whose density at 0 is its inverse. The score is -1 only at 0, and
/// a scale that vanishes in only some rows takes slopes that no data could ask for.
bool shrinks_on_zeros(const Problem& problem, const Factor& factor, const Vector& theta, const Evaluation& scoring) {
  const int predictor = factor.first_predictor;
  if (factor.family->traits.support != Support::nonnegative || problem.layout.predictors[predictor].link) {
    return false;
  }
  const int intercept = problem.layout.predictors[predictor].first_coefficient;
  const Vector coefficients = problem.map.to_engine(theta);
  const double mass = scoring.tally(factor.component, Tally::mass);
  return scoring.tally(factor.component, Tally::rows) > 0.5 &&
         (scoring.engine_gradient()[intercept] < -(1 - 10 * problem.epsilon() - 1e-9) * mass ||
          problem.size_of(predictor, coefficients) > std::hypot(coefficients[intercept], 50));
}

/// What chance may have added to the log-likelihood of a component with few distinct rows, whose scale is smaller than
/// the others' by the given ratio. `copies` counts its rows with their repeats.
///
/// Among many rows, some lie close to a plane of p coefficients. A component on them gains p log(ratio), which
/// integrating over its coefficients would take back, and with many coefficients also the small-sample term of AICc. On
/// rounded data they may lie on the plane to the last digit, and then each row gains. The charges fade as the rows come
/// to outnumber the parameters, and an allowance leaves small components of ordinary scale alone.
double chance_penalty(double rows, double copies, int parameters, int coefficients, double log_ratio) {
  const auto smallness = [&](double times) { return std::clamp(2 - rows / (times * parameters), 0.0, 1.0); };
  const double optimism = std::max(0, coefficients - 2) * (coefficients + 1) / std::fmax(1, rows - coefficients - 2);
  return smallness(3) * std::fmax(0, coefficients * log_ratio + optimism - std::log(9)) +
         smallness(4) * std::fmin(copies, 4 * rows) * std::fmax(0, log_ratio - std::log(30));
}

/// Each row brings a number for every column, so in many dimensions far fewer rows than parameters make a real
/// component. The count therefore ends at three times that of the last column's regression on the others.
double parameters_of_vector(const Problem& problem, const VectorResponse& vector, const Members& members,
                            std::span<const double> theta) {
  const int last = vector.dimension - 1;
  const double mean = problem.width(members.location(last), theta, true);
  const bool own_scales = vector.elliptical() && vector.covariance != Covariance::tied;
  const double scale = own_scales                             ? problem.width(members.scale(last), theta, true)
                       : vector.kind == VectorKind::direction ? 1
                                                              : 0;
  const double correlations = own_scales && vector.correlated() ? last : 0;
  const double scales = own_scales && vector.covariance != Covariance::spherical ? vector.dimension * scale : scale;
  return std::fmin(vector.dimension * (mean + correlations / 2) + scales, 3 * (mean + correlations + scale));
}

/// Whether the factor's scale is its component's own, and free to shrink.
bool has_own_scale(const Problem& problem, const Factor& factor, const VectorResponse* vector) {
  const Terms& scale = problem.structure.terms(problem.structure.roles[factor.first_predictor + 1]);
  const Prior& prior = problem.structure.prior;
  const bool held = vector != nullptr ? prior.covariance > 0 || vector->covariance == Covariance::tied
                                      : prior.scale > 0 && factor.family->traits.location_scale && scale.constant();
  return problem.k() > 1 && !held && !problem.is_frozen(factor.component) &&
         ((scale.intercept && !scale.shared_intercept) || std::ranges::count(scale.shared, false) > 0);
}

/// Those of the large factors in its mean. A component need not meet them all, so they are not among its parameters.
double own_levels(const Problem& problem, const Factor& factor) {
  double count = 0;
  for (const IndexedFactor& own : problem.structure.terms(problem.structure.roles[factor.first_predictor]).indexed) {
    count += own.random || own.shared ? 0 : static_cast<double>(own.labels.size());
  }
  return count;
}

/// The share of a variance below which what the other columns leave of it is rounding error. Likewise for the variance
/// of a direction.
double least_share(const Problem& problem) { return problem.precision == Precision::float32 ? 1e-6 : 1e-11; }

Collapse collapse_of_direction(const Problem& problem, const Factor& factor, double rows, int parameters,
                               double precision) {
  const bool guarded =
      problem.k() == 1 || problem.structure.prior.covariance > 0 || problem.is_frozen(factor.component);
  return !guarded && rows < parameters + 0.5    ? Collapse::few_rows
         : precision * least_share(problem) > 1 ? Collapse::no_scatter
                                                : Collapse::none;
}

}  // namespace

int own_parameters(const Problem& problem, int component, std::span<const double> theta) {
  double count = 0;
  for (int response = 0; response < problem.scaling.responses.size(); ++response) {
    const Factor& factor = problem.layout.factor(component, response);
    const VectorResponse* const vector = component < problem.k() ? problem.structure.vector_of(response) : nullptr;
    for (int j = 0; j < factor.family->traits.parameter_count && vector == nullptr; ++j) {
      count += problem.width(factor.first_predictor + j, theta, true);
    }
    if (vector != nullptr) {
      count += parameters_of_vector(problem, *vector, problem.layout.members(component, *vector), theta);
      response = vector->last();
    }
  }
  return static_cast<int>(std::lround(count));
}

bool is_emptied(const Problem& problem, const Evaluation& scoring, int component) {
  return problem.layout.entropy > 0 && scoring.tally(component, Tally::rows) < 1e-7;
}

Health health_at(Likelihood& data, const Vector& theta) {
  return assess_health(data, theta, data.evaluate(theta, health_request, search_smoothing));
}

Health assess_health(const Likelihood& objective, const Vector& theta, const Evaluation& scoring) {
  const Problem& problem = objective.problem;
  Health health{.precisions = Vector(problem.layout.predictors.size(), 1)};
  health.weights.resize(health.precisions.size());
  for (int predictor = 0; predictor < health.weights.size(); ++predictor) {
    health.weights[predictor] = scoring.scoring_weight(predictor);
  }
  health.mass.resize(problem.components());
  for (int k = 0; k < problem.components(); ++k) {
    health.mass[k] = scoring.tally(k, Tally::mass);
  }
  const auto mass = [&](const Factor& factor) { return scoring.tally(factor.component, Tally::mass); };
  for (const Factor& factor : problem.layout.factors) {
    // The few rows at a kink dominate the M-step's weight, which is too erratic to measure a penalty by.
    if (const Predictor& scale = problem.layout.predictors[factor.first_predictor + 1];
        factor.family->traits.kinked && !scale.link) {
      health.weights[factor.first_predictor] =
          mass(factor) * std::exp(-2 * problem.map.engine()[scale.first_coefficient](theta));
    }
  }
  const auto precision = [&](const Factor& factor, int parameter = 0) {
    return std::clamp(scoring.scoring_weight(factor.first_predictor + parameter) / (mass(factor) + 1e-300), 1e-200,
                      1e200);
  };
  Vector total_mass(problem.scaling.responses.size());
  Vector total_log_precision(problem.scaling.responses.size());
  auto factors =
      problem.layout.factors | std::views::take(problem.k() * total_mass.size()) |
      std::views::filter([&](const Factor& factor) { return !is_emptied(problem, scoring, factor.component); });
  for (const Factor& factor : factors) {
    total_log_precision[factor.response] += mass(factor) * std::log(precision(factor));
    total_mass[factor.response] += mass(factor);
    for (int j = 0; j < factor.family->traits.parameter_count; ++j) {
      health.precisions[factor.first_predictor + j] =
          problem.has_units(factor.first_predictor + j) ? precision(factor, j) : 1;
    }
  }
  double largest_penalty = 0;
  int parameters = 0;
  for (const Factor& factor : factors) {
    const VectorResponse* const vector = problem.structure.vector_of(factor.response);
    const double rows = scoring.tally(factor.component, Tally::rows);
    parameters = factor.response == 0 ? own_parameters(problem, factor.component, theta) : parameters;
    if (factor.family == &coordinate_family()) {
      health.collapse = collapse_of_direction(problem, factor, rows, parameters, precision(factor));
      if (health.collapse != Collapse::none) {
        health.suspect = factor.component;
        return health;
      }
    }
    if (shrinks_on_zeros(problem, factor, theta, scoring)) {
      health.collapse = Collapse::zeros;
      health.suspect = factor.component;
      return health;
    }
    // Only a scale can shrink. With one parameter, the density of any other row has a highest value.
    if (const FamilyTraits& traits = factor.family->traits;
        !traits.continuous() || traits.fixed || traits.parameter_count == 1) {
      continue;
    }
    const bool own_scale = has_own_scale(problem, factor, vector);
    // A lone lasso with that many slopes is on its way to an exact fit.
    const bool saturates =
        problem.k() == 1 && problem.sparse() && problem.map.size() > rows && parameters > 0.75 * rows;
    const double rest = total_mass[factor.response] - mass(factor);
    const double own = std::log(precision(factor));
    const double others =
        rest > 1e-6 * mass(factor) ? (total_log_precision[factor.response] - mass(factor) * own) / rest : own;
    const double levels = own - others > 2 * std::log(1000) ? own_levels(problem, factor) : 0;
    const double needed = parameters + levels * (vector != nullptr ? 3 : 1);
    const bool few_rows = saturates || (own_scale && rows < needed + 0.5);
    // A row far out in a tail like Gumbel's inflates the weights of both parameters, which is no sign of a small scale.
    const double misfit = problem.has_units(factor.first_predictor + 1) ? 1 : std::fmax(1, precision(factor, 1) / 100);
    const bool singular =
        vector != nullptr && vector->correlated() &&
        precision(factor) * least_share(problem) >
            std::exp(-2 * problem.map.engine()[problem.layout.intercept(factor.first_predictor + 1)](theta));
    if (few_rows || singular || std::sqrt(misfit / precision(factor)) < rounding_scale(problem, factor, theta)) {
      health.collapse = few_rows ? Collapse::few_rows : Collapse::no_scatter;
      health.suspect_rows = rows;
      health.suspect = factor.component;
      return health;
    }
    if (!own_scale) {
      continue;
    }
    // In a subsample, what chance gains on a drawn row is multiplied by the rows that it stands for.
    const double copies = mass(factor) / objective.weighting.mean;
    const double drawn_for = std::clamp(copies / rows, 1.0, objective.weighting.stands_for);
    const auto coefficients = static_cast<int>(std::lround(problem.width(factor.first_predictor, theta, false)));
    const double penalty = objective.weighting.mean * drawn_for *
                           chance_penalty(rows, copies / drawn_for, parameters, coefficients, 0.5 * (own - others));
    health.penalty += penalty;
    if (penalty > largest_penalty) {
      largest_penalty = penalty;
      health.suspect = factor.component;
    }
  }
  return health;
}

}  // namespace cumix
