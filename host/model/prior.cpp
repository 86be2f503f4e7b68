#include "host/model/prior.hpp"

#include <algorithm>
#include <cmath>

#include "host/model/joint_forms.hpp"
#include "host/model/von_mises.hpp"

namespace cumix {

/// The sum of the prior's terms at some coefficients.
class LogPrior::Terms {
 public:
  Terms(const LogPrior& prior, std::span<const double> coefficients, std::span<double> gradient,
        std::span<double> weights)
      : prior_(prior),
        layout_(prior.layout_),
        strengths_(prior.structure_.prior),
        coefficients_(coefficients),
        gradient_(gradient),
        weights_(weights) {}

  double value = 0;

  void add_factor(const Factor& factor) {
    const FamilyTraits& traits = factor.family->traits;
    const VectorResponse* const vector = prior_.structure_.vector_of(factor.response);
    const int first = factor.first_predictor;
    if (factor.family->hooks.log_prior != nullptr) {
      add_own(factor);
    } else if (vector != nullptr && vector->kind == VectorKind::multinomial) {
      const auto share = [&](int response) { return std::fmax(prior_.means_[response], 1e-12); };
      add_normal(first, std::log(share(factor.response) / share(vector->first)));
    } else if (vector != nullptr && vector->kind == VectorKind::direction) {
      if (factor.response == vector->first) {
        add_direction(layout_.members(factor.component, *vector));
      }
    } else if (traits.fixed || factor.family->builtin_index < 0 || layout_.predictors[first].link) {
      return;
    } else if (!traits.location_scale) {
      const Link link = traits.parameters[0].link;
      const double mean = traits.support == Support::successes ? 0.5 : prior_.means_[factor.response];
      add_normal(first, link == Link::identity
                            ? std::log(mean)
                            : link_of(link, std::clamp(mean, 1e-12, link == Link::log ? 1e300 : 1 - 1e-12)));
    } else if (vector == nullptr || !vector->correlated()) {
      if (!layout_.predictors[first + 1].link) {
        add_ellipse({first}, factor.response, vector == nullptr ? strengths_.scale : strengths_.covariance);
      }
    } else if (factor.response == vector->first) {
      add_ellipse(layout_.members(factor.component, *vector), factor.response, strengths_.covariance);
    }
  }

  /// Dirichlet.
  void add_gate() {
    const Members logits{layout_.first_logit(), layout_.components, 1};
    const Vector shares = natural_locations(layout_, VectorKind::multinomial, logits, coefficients_);
    const double total = strengths_.weights * layout_.components;
    for (int k = 0; k < layout_.components && total > 0; ++k) {
      value += strengths_.weights * std::log(shares[k]);
      add(logits.location(k), strengths_.weights - total * shares[k],
          logit_weight(strengths_.weights, total, shares[k], 1 - shares[k]));
    }
  }

 private:
  [[nodiscard]] double at(int predictor) const { return coefficients_[layout_.intercept(predictor)]; }

  void add(int predictor, double derivative, double weight) {
    gradient_[layout_.intercept(predictor)] += derivative;
    weights_[predictor] += weight;
  }

  void add_normal(int predictor, double centre) {
    const double gap = at(predictor) - centre;
    value -= 0.5 * strengths_.mean * gap * gap;
    add(predictor, -strengths_.mean * gap, strengths_.mean);
  }

  /// Imagined rows: `rows` of them with the data's covariance, and some at the data's mean.
  void add_ellipse(Members members, int response, double rows) {
    const Ellipse ellipse(layout_, members, coefficients_);
    Scatter scatter{rows, strengths_.mean, Vector(members.dimension), {}, Matrix(members.dimension)};
    for (int j = 0; j < members.dimension; ++j) {
      scatter.first[j] = prior_.means_[response + j] - at(members.location(j));
      for (int i = 0; i <= j; ++i) {
        scatter.products(i, j) = scatter.products(j, i) = rows * prior_.covariance_(response + i, response + j) +
                                                          strengths_.mean * scatter.first[i] * scatter.first[j];
      }
      scatter.squares.push_back(scatter.products(j, j));
    }
    scale(scatter.first, strengths_.mean);
    value -= rows * ellipse.log_volume() + ellipse.add_derivatives(std::move(scatter), true, gradient_, weights_) / 2;
  }

  /// Imagined rows that point nowhere.
  void add_direction(Members members) {
    const VonMises law(members.dimension, std::exp(at(members.last())));
    value += strengths_.covariance * (law.log_peak - law.kappa);
    const double pull = strengths_.covariance * law.kappa * law.length;
    add(members.last(), -pull, pull);
  }

  void add_own(const Factor& factor) {
    const int count = factor.family->traits.parameter_count;
    double eta[max_family_parameters];
    double gradient[max_family_parameters];
    double weights[max_family_parameters];
    for (int j = 0; j < count; ++j) {
      eta[j] = at(factor.first_predictor + j);
    }
    value += factor.family->hooks.log_prior(eta, gradient, weights);
    for (int j = 0; j < count; ++j) {
      add(factor.first_predictor + j, gradient[j], weights[j]);
    }
  }

  const LogPrior& prior_;
  const ModelLayout& layout_;
  const Prior& strengths_;
  std::span<const double> coefficients_;
  std::span<double> gradient_;
  std::span<double> weights_;
};

LogPrior::LogPrior(const Structure& structure, const ModelLayout& layout, const Scaling& scaling,
                   const ColumnSums& responses)
    : structure_(structure), layout_(layout), means_(responses.mean), covariance_(static_cast<int>(means_.size())) {
  const auto spread = [&](int j) { return responses.deviation[j] / scaling.responses[j].scale; };
  for (int j = 0; j < means_.size(); ++j) {
    means_[j] = (means_[j] - scaling.responses[j].centre) / scaling.responses[j].scale;
    for (int i = 0; i < means_.size(); ++i) {
      covariance_(i, j) = responses.correlation[j * means_.size() + i] * spread(i) * spread(j);
    }
  }
}

double LogPrior::add(std::span<const double> coefficients, std::span<double> gradient,
                     std::span<double> weights) const {
  Terms terms(*this, coefficients, gradient, weights);
  for (const Factor& factor : layout_.factors) {
    terms.add_factor(factor);
  }
  terms.add_gate();
  return terms.value;
}

}  // namespace cumix
