#include "host/solvers/m_step.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/model/joint_forms.hpp"
#include "host/model/von_mises.hpp"

// In an exponential family the gradient is the statistics' sum less its expectation. So these formulas need nothing
// that the pass does not have anyway, and a conjugate prior is in them already.

namespace cumix {
namespace {

/// A probability that the M-step would set to 0 shrinks by this factor instead, so that its logit stays finite.
constexpr double deepest_fall = 1e-4;

class ClosedForms {
 public:
  ClosedForms(const Problem& problem, const EmStep& step, Vector& next)
      : problem_(problem),
        layout_(problem.layout),
        step_(step),
        scoring_(step.scoring),
        coefficients_(problem.map.to_engine(step.theta)),
        weights_(step.theta.size()),
        direction_(step.direction),
        next_(next) {
    // The direction is damped, which a constant with a formula does not need.
    for (const ParameterCluster& cluster : problem.map.pattern()->clusters() | std::views::take(1)) {
      if (cluster.lone) {
        std::ranges::for_each(cluster.predictors,
                              [&](int own) { weights_[parameter(own)] += scoring_.scoring_weight(own); });
        std::ranges::for_each(cluster.levels, [&](int own) {
          direction_[own] = weights_[own] > 0 ? step.gradient[own] / weights_[own] : 0;
        });
      }
    }
  }

  void add_cone(const Cone& cone) {
    Vector ridge;
    for (int j = 0; j < cone.order && step_.ridge > 0; ++j) {
      ridge.push_back(standardised_ridge(problem_.map.reported()[cone.entries[triangle_index(j, j)]].predictors[0]));
    }
    if (const double mass = weights_[cone.entries[0]] / 2; !cone.raw && mass > 0) {
      maximise_cone(cone, step_.theta, step_.gradient, direction_, mass, ridge, next_);
    }
  }

  /// As for a cone, but one variance at a time. Several columns and components may share each.
  void add_diagonal(const Joint& joint) {
    Vector removed(next_.size());
    for (const Members& members : joint.components) {
      for (int j = 0; j < members.dimension; ++j) {
        for (const int mean : plain(members.location(j))) {
          next_[mean] = step_.theta[mean] + direction_[mean];
          removed[parameter(members.scale(j))] += step_.gradient[mean] * direction_[mean];
        }
      }
    }
    for (const Members& members : joint.components) {
      for (int j = 0; j < members.dimension; ++j) {
        if (const int own = parameter(members.scale(j)); weights_[own] > 0) {
          const double ratio = std::fmax(0, 1 + 2 * (direction_[own] - removed[own] / weights_[own]));
          const double ridge = standardised_ridge(members.scale(j)) * std::exp(-2 * at(members.scale(j)));
          next_[own] = step_.theta[own] + 0.5 * std::log(ratio + ridge);
        }
      }
    }
  }

  void add_direction(const Members& members, int component) {
    const int kappa = parameter(members.last());
    const VonMises law(members.dimension, std::exp(step_.theta[kappa]));
    const double mass = scoring_.tally(component, Tally::mass) + problem_.structure.prior.covariance;
    Vector sum(members.dimension);
    for (int j = 0; j < members.dimension; ++j) {
      const int own = parameter(members.location(j));
      sum[j] = (step_.gradient[own] + step_.theta[own] * step_.gradient[kappa]) / law.kappa +
               step_.theta[own] * mass * law.length;
    }
    if (const double length = norm(sum); length > 0 && !plain(members.first).empty()) {
      for (int j = 0; j < members.dimension; ++j) {
        next_[parameter(members.location(j))] = sum[j] / length;
      }
      next_[kappa] = std::log(VonMises::concentration(members.dimension, std::fmin(length / mass, 1 - 1e-14)));
    }
  }

  /// The mean of a Poisson or a Bernoulli becomes that of its rows.
  void add_rate(const Factor& factor) {
    const int predictor = factor.first_predictor;
    if (!is_own_constant(predictor) || problem_.prior) {
      return;
    }
    const double change = engine_gradient(predictor) / (scoring_.tally(factor.component, Tally::mass) + 1e-300);
    const auto log_ratio = [](double gain, double mean) { return std::log(std::fmax(1 + gain / mean, deepest_fall)); };
    const double eta = at(predictor);
    next_[parameter(predictor)] =
        step_.theta[parameter(predictor)] +
        (factor.family->traits.support == Support::count
             ? log_ratio(change, std::exp(eta))
             : log_ratio(change, inverse_link(Link::logit, eta)) - log_ratio(-change, inverse_link(Link::logit, -eta)));
  }

  /// Likewise for logits against the first. Their M-step weights, T p q + g (q - p) / 4, tell the total count T.
  /// Where one share is nearly all they do not, and `known_total` stands in, unless it is 0.
  void add_shares(const Members& logits, double least_ratio, double known_total) {
    if (!std::ranges::all_of(std::views::iota(logits.first + 1, logits.last()),
                             [&](int own) { return is_own_constant(own); })) {
      return;
    }
    const Vector shares = natural_locations(layout_, VectorKind::multinomial, logits, coefficients_);
    double weights = 0;
    double variances = 0;
    for (int j = 0; j < logits.dimension; ++j) {
      weights +=
          scoring_.scoring_weight(logits.first + j) - engine_gradient(logits.first + j) * (1 - 2 * shares[j]) / 4;
      variances += shares[j] * (1 - shares[j]);
    }
    const double total = variances > 1e-9 ? weights / variances : known_total;
    const auto log_ratio = [&](int j) {
      return std::log(std::fmax(1 + engine_gradient(logits.first + j) / (total * shares[j]), least_ratio));
    };
    for (int j = 1; j < logits.dimension && total > 0; ++j) {
      const int own = parameter(logits.first + j);
      next_[own] = step_.theta[own] + log_ratio(j) - log_ratio(0);
    }
  }

  void add_users(const Factor& factor) {
    const FamilyTraits& traits = factor.family->traits;
    const auto predictors = std::views::iota(factor.first_predictor, factor.first_predictor + traits.parameter_count);
    if (problem_.prior || !std::ranges::all_of(predictors, [&](int own) { return is_own_constant(own); })) {
      return;
    }
    auto means = scoring_.statistics(factor.first_predictor).first(traits.statistics) | std::ranges::to<Vector>();
    scale(means, 1 / scoring_.tally(factor.component, Tally::mass));
    double natural[max_family_parameters];
    for (int j = 0; j < traits.parameter_count; ++j) {
      natural[j] = inverse_link(traits.parameters[j].link, at(predictors[j]));
    }
    factor.family->hooks.m_step(means.data(), natural);
    for (int j = 0; j < traits.parameter_count; ++j) {
      next_[parameter(predictors[j])] = link_of(traits.parameters[j].link, natural[j]);
    }
  }

 private:
  [[nodiscard]] int parameter(int predictor) const {
    return problem_.map.engine()[layout_.intercept(predictor)].terms[0].parameter;
  }
  [[nodiscard]] double at(int predictor) const { return coefficients_[layout_.intercept(predictor)]; }
  [[nodiscard]] double engine_gradient(int predictor) const {
    return scoring_.engine_gradient()[layout_.intercept(predictor)];
  }
  [[nodiscard]] std::vector<int> plain(int predictor) const {
    return plain_parameters(problem_.structure, layout_, problem_.map, predictor);
  }

  [[nodiscard]] bool is_own_constant(int predictor) const {
    const Role& role = problem_.structure.roles[predictor];
    const Terms& terms = problem_.structure.terms(role);
    return terms.constant() && !terms.shared_intercept && !role.link;
  }

  [[nodiscard]] double standardised_ridge(int predictor) const {
    return step_.ridge / std::pow(problem_.scaling.responses[problem_.structure.roles[predictor].response].scale, 2);
  }

  const Problem& problem_;
  const ModelLayout& layout_;
  const EmStep& step_;
  const Evaluation& scoring_;
  Vector coefficients_;
  Vector weights_;  ///< By parameter, for the constants of joints.
  Vector direction_;
  Vector& next_;
};

}  // namespace

bool has_closed_form(const Problem& problem) {
  return !problem.structure.vectors.empty() || std::ranges::any_of(problem.layout.factors, [](const Factor& own) {
    return own.family->hooks.m_step != nullptr;
  });
}

void apply_closed_forms(const Problem& problem, const EmStep& step, Vector& next) {
  const ModelLayout& layout = problem.layout;
  ClosedForms forms(problem, step, next);
  std::ranges::for_each(problem.manifold.cones(), [&](const Cone& cone) { forms.add_cone(cone); });
  for (const Joint& joint : layout.joints) {
    if (joint.shape.kind == FormShape::Kind::diagonal) {
      forms.add_diagonal(joint);
    }
    for (int k = 0; k < problem.k() && joint.kind == VectorKind::direction; ++k) {
      forms.add_direction(joint.components[k], k);
    }
  }
  for (const Factor& factor : layout.factors) {
    const VectorResponse* const vector = problem.structure.vector_of(factor.response);
    if (factor.family->hooks.m_step != nullptr) {
      forms.add_users(factor);
    } else if (vector != nullptr && (vector->kind == VectorKind::bernoulli || vector->kind == VectorKind::poisson)) {
      forms.add_rate(factor);
    }
  }
  for (const SoftmaxStage& levels : layout.softmaxes) {
    forms.add_shares({levels.first, levels.count, 1}, deepest_fall, 0);
  }
  if (layout.entropy == 0 && layout.gate == nullptr) {
    double total = 0;
    for (int k = 0; k < layout.components && !layout.grouped; ++k) {
      total += step.scoring.tally(k, Tally::mass) + problem.structure.prior.weights;
    }
    forms.add_shares({layout.first_logit(), layout.components, 1}, 1e-15, total);
  }
  for (std::size_t parameter = 0; parameter < step.free.size(); ++parameter) {
    next[parameter] = step.free[parameter] ? next[parameter] : step.theta[parameter];
  }
}

}  // namespace cumix
