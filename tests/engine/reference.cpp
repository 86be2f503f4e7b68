#include "tests/engine/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace cumix::testing {
namespace {

/// Each component's density.
std::vector<Exact> densities(const Problem& problem, Row row, const std::vector<Exact>& eta, int only = -1) {
  std::vector<Exact> result(problem.layout.components, 1);
  for (const Factor& factor : problem.layout.factors) {
    if (only < 0 || only == factor.component) {
      result[factor.component] *= std::exp(factor_density(problem, factor, row, eta).log_density);
    }
  }
  return result;
}

/// The row's log density as a function of its predictors. A move recomputes only what it changes.
class RowFunction {
 public:
  RowFunction(const Problem& problem, Row row, std::vector<Exact> eta)
      : problem_(&problem), row_(row), eta_(std::move(eta)), density_(densities(problem, row, eta_)) {
    for (int k = 0; k < problem.layout.components; ++k) {
      odds_.push_back(std::exp(eta_[problem.layout.first_logit() + k]));
    }
  }

  [[nodiscard]] RowFunction moved(int predictor, Exact step) const {
    RowFunction result = *this;
    result.eta_[predictor] += step;
    const Layout& layout = problem_->layout;
    if (predictor >= layout.first_logit()) {
      result.odds_[predictor - layout.first_logit()] = std::exp(result.eta_[predictor]);
      return result;
    }
    const auto owner = std::find_if(layout.factors.rbegin(), layout.factors.rend(),
                                    [&](const Factor& factor) { return factor.first_predictor <= predictor; });
    result.density_[owner->component] = densities(*problem_, row_, result.eta_, owner->component)[owner->component];
    return result;
  }

  [[nodiscard]] Exact gate(int k) const { return odds_[k] / total(false); }
  [[nodiscard]] Exact posterior(int k) const { return odds_[k] * density_[k] / total(true); }
  [[nodiscard]] Exact value() const { return std::log(total(true) / total(false)); }
  [[nodiscard]] Exact slope(int predictor, Exact step) const {
    return (moved(predictor, step).value() - moved(predictor, -step).value()) / (2 * step);
  }

 private:
  [[nodiscard]] Exact total(bool joint) const {
    Exact sum = 0;
    for (std::size_t k = 0; k < odds_.size(); ++k) {
      sum += odds_[k] * (joint ? density_[k] : 1);
    }
    return sum;
  }

  const Problem* problem_;
  Row row_;
  std::vector<Exact> eta_;
  std::vector<Exact> density_;
  std::vector<Exact> odds_;
};

Exact textbook_link(Link own, Exact parameter) {
  return own == Link::identity ? parameter : std::log(own == Link::log ? parameter : parameter / (1 - parameter));
}

}  // namespace

Exact textbook_parameter(Link link, Exact eta) {
  switch (link) {
    case Link::identity:
      return eta;
    case Link::log:
      return std::exp(eta);
    case Link::logit:
      return 1 / (1 + std::exp(-eta));
    case Link::probit:
      return std::erfc(-eta / std::numbers::sqrt2_v<Exact>) / 2;
    case Link::cloglog:
      return -std::expm1(-std::exp(eta));
    case Link::inverse:
      return 1 / eta;
    case Link::sqrt:
      return eta * eta;
    case Link::atanh:
      return std::tanh(eta);
  }
  throw std::invalid_argument("no textbook form for this link");
}

TextbookDensity factor_density(const Problem& problem, const Factor& factor, Row row, const std::vector<Exact>& eta) {
  const FamilyTraits& traits = factor.family->traits;
  Exact own[max_law_parameters] = {};
  for (int j = 0; j < traits.parameter_count; ++j) {
    const int predictor = factor.first_predictor + j;
    const std::optional<Link>& link = problem.layout.predictors[predictor].link;
    own[j] =
        link ? textbook_link(traits.parameters[j].link, textbook_parameter(*link, eta[predictor])) : eta[predictor];
  }
  return textbook_density<Exact>(traits, problem.y(factor.response, row), problem.trials(factor.response, row), own,
                                 problem.smoothing);
}

std::vector<std::pair<int, Exact>> multipliers(const Problem& problem, Row row) {
  std::vector<std::pair<int, Exact>> result;
  for (int predictor = 0; predictor < problem.layout.predictors.size(); ++predictor) {
    result.emplace_back(predictor, 1);
    for (const int column : problem.layout.columns(predictor)) {
      result.emplace_back(predictor, problem.source.columns[column][row]);
    }
    for (const IndexedTerm& term : problem.layout.predictors[predictor].indexed) {
      const double value = term.value_slot == IndexedTerm::none ? 1 : problem.source.columns[term.value_slot][row];
      for (int level = 0; level < term.levels; ++level) {
        result.emplace_back(predictor, problem.source.columns[term.level_slot][row] == level ? value : 0);
      }
    }
  }
  return result;
}

std::vector<Exact> predictors(const Problem& problem, int set, Row row) {
  std::vector<Exact> eta(problem.layout.predictors.size());
  const double* coefficient = &problem.coefficients[set * problem.layout.coefficients];
  for (const auto& [predictor, x] : multipliers(problem, row)) {
    eta[predictor] += x * *coefficient++;
  }
  return eta;
}

ReferenceRow reference_row(const Problem& problem, int set, Row row) {
  ReferenceRow result{predictors(problem, set, row)};
  const RowFunction function(problem, row, result.eta);
  result.log_density = function.value();
  for (int k = 0; k < problem.layout.components; ++k) {
    result.gate.push_back(function.gate(k));
    result.posterior.push_back(function.posterior(k));
  }
  result.cluster = static_cast<int>(std::ranges::max_element(result.posterior) - result.posterior.begin());
  for (const Factor& factor : problem.layout.factors) {
    if (factor.response == 0) {
      const TextbookDensity density = factor_density(problem, factor, row, result.eta);
      result.mean += result.gate[factor.component] * density.mean;
      result.variance += result.gate[factor.component] * (density.variance + density.mean * density.mean);
    }
  }
  result.variance -= result.mean * result.mean;
  return result;
}

ReferenceSums reference_sums(const Problem& problem, int set, Curvature curvature) {
  const std::size_t size = problem.layout.coefficients;
  const auto count = static_cast<int>(problem.layout.predictors.size());
  ReferenceSums sums{0, std::vector<Exact>(size), std::vector<Exact>(curvature == Curvature::none ? 0 : size * size)};
  for (Row row = 0; row < problem.recipe.rows; ++row) {
    const RowFunction function(problem, row, predictors(problem, set, row));
    const Exact weight = problem.weight(row);
    sums.log_likelihood += weight * function.value();
    std::vector<Exact> score(count);
    std::vector<Exact> pair(count * count);
    for (int a = 0; a < count; ++a) {
      score[a] = function.slope(a, 3e-7L);
      for (int b = 0; b <= a && curvature != Curvature::none; ++b) {
        constexpr Exact step = 2e-5L;
        pair[a * count + b] = pair[b * count + a] =
            curvature == Curvature::outer
                ? score[a] * score[b]
                : (function.moved(a, -step).slope(b, step) - function.moved(a, step).slope(b, step)) / (2 * step);
      }
    }
    const std::vector<std::pair<int, Exact>> x = multipliers(problem, row);
    for (std::size_t i = 0; i < size; ++i) {
      sums.gradient[i] += weight * score[x[i].first] * x[i].second;
      for (std::size_t j = 0; j < size && curvature != Curvature::none; ++j) {
        sums.curvature[i * size + j] += weight * pair[x[i].first * count + x[j].first] * x[i].second * x[j].second;
      }
    }
  }
  return sums;
}

}  // namespace cumix::testing
