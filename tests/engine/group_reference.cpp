#include "tests/engine/group_reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cumix::testing {
namespace {

Exact log_gate(const Layout& layout, const std::vector<Exact>& eta, int k) {
  Exact total = 0;
  for (int other = 0; other < layout.components; ++other) {
    total += std::exp(eta[layout.first_logit() + other]);
  }
  return eta[layout.first_logit() + k] - std::log(total);
}

/// Derivatives by the coefficients of the log density of a group and one component.
struct Derivatives {
  explicit Derivatives(std::size_t size, bool with_second) : first(size), second(with_second ? size * size : 0) {}

  /// Adds those of term(eta), which depends on `count` predictors from `start` on.
  template <class Term>
  void add(const Problem& problem, Row row, std::vector<Exact> eta, int start, int count, Term term) {
    const auto difference = [&](int predictor, Exact step, auto function) {
      const Exact middle = eta[predictor];
      eta[predictor] = middle + step;
      const Exact above = function();
      eta[predictor] = middle - step;
      const Exact below = function();
      eta[predictor] = middle;
      return (above - below) / (2 * step);
    };
    const auto value = [&] { return term(eta); };
    const std::vector<std::pair<int, Exact>> x = multipliers(problem, row);
    const auto each_coefficient = [&](int predictor, auto action) {
      for (std::size_t i = problem.layout.predictors[predictor].first_coefficient;
           i < x.size() && x[i].first == predictor; ++i) {
        action(i);
      }
    };
    for (int a = start; a < start + count; ++a) {
      const Exact slope = difference(a, 3e-7L, value);
      each_coefficient(a, [&](std::size_t i) { first[i] += slope * x[i].second; });
      for (int b = start; b < start + count && !second.empty(); ++b) {
        const Exact bend = difference(a, 2e-5L, [&] { return difference(b, 2e-5L, value); });
        each_coefficient(a, [&](std::size_t i) {
          each_coefficient(b, [&](std::size_t j) { second[i * x.size() + j] += bend * x[i].second * x[j].second; });
        });
      }
    }
  }

  std::vector<Exact> first;
  std::vector<Exact> second;
};

Derivatives differentiate(const Problem& problem, int set, const ReferenceGroup& group, int k, bool with_second) {
  const Layout& layout = problem.layout;
  Derivatives result(layout.coefficients, with_second);
  result.add(problem, group.first, predictors(problem, set, group.first), layout.first_logit(), layout.components,
             [&](const std::vector<Exact>& eta) { return log_gate(layout, eta, k); });
  for (const Factor& factor : layout.factors) {
    for (Row row = group.first; row < group.end && factor.component == k; ++row) {
      result.add(problem, row, predictors(problem, set, row), factor.first_predictor,
                 factor.family->traits.parameter_count,
                 [&](const std::vector<Exact>& eta) { return factor_density(problem, factor, row, eta).log_density; });
    }
  }
  return result;
}

ReferenceGroup mix(const Problem& problem, int set, Row first, Row end) {
  const Layout& layout = problem.layout;
  ReferenceGroup group{first, end};
  const double label = layout.known_slot < 0 ? 0 : problem.source.columns[layout.known_slot][first];
  std::vector<Exact> joint;
  for (int k = 0; k < layout.components; ++k) {
    const Exact log_share = log_gate(layout, predictors(problem, set, first), k);
    group.gate.push_back(std::exp(log_share));
    joint.push_back(label == 0 || label == k + 1 ? log_share : -HUGE_VALL);
  }
  for (Row row = first; row < end; ++row) {
    const std::vector<Exact> eta = predictors(problem, set, row);
    for (const Factor& factor : layout.factors) {
      joint[factor.component] += factor_density(problem, factor, row, eta).log_density;
    }
  }
  group.cluster = static_cast<int>(std::ranges::max_element(joint) - joint.begin());
  Exact total = 0;
  for (const Exact term : joint) {
    total += std::exp(term - joint[group.cluster]);
  }
  group.log_density = joint[group.cluster] + std::log(total);
  for (const Exact term : joint) {
    group.posterior.push_back(std::exp(term - joint[group.cluster]) / total);
  }
  return group;
}

std::vector<Exact> shares_of(const Problem& problem, const ReferenceGroup& group, Assignment assignment, double draw) {
  std::vector<Exact> shares(problem.layout.components);
  if (assignment == Assignment::best || assignment == Assignment::drawn) {
    shares[assignment == Assignment::best ? group.cluster : drawn_component(group.posterior, draw)] = 1;
  }
  for (int k = 0; assignment == Assignment::given && k < shares.size(); ++k) {
    shares[k] = problem.source.columns[problem.layout.given_slots + k][group.first];
  }
  const Exact total = std::accumulate(shares.begin(), shares.end(), Exact{0});
  std::ranges::for_each(shares, [&](Exact& share) { share /= total; });
  return total > 0 ? shares : group.posterior;
}

}  // namespace

std::vector<ReferenceGroup> reference_groups(const Problem& problem, int set) {
  std::vector<ReferenceGroup> groups;
  for (Row first = 0; first < problem.recipe.rows; first = groups.back().end) {
    const Row end = problem.layout.grouped ? problem.group_starts[groups.size() + 1] : first + 1;
    groups.push_back(mix(problem, set, first, end));
  }
  return groups;
}

int drawn_component(const std::vector<Exact>& shares, double uniform) {
  std::vector<Exact> running(shares.size());
  std::partial_sum(shares.begin(), shares.end(), running.begin());
  return static_cast<int>(std::ranges::lower_bound(running, uniform) - running.begin());
}

// With l_k the log density of a group and component k, the gradient is g = sum_k tau_k l_k', and the Hessian is
// sum_k tau_k (l_k'' + (l_k' - g)(l_k' - g)').
ReferenceSums group_reference_sums(const Problem& problem, int set, SumRequest request) {
  const std::size_t size = problem.layout.coefficients;
  const bool observed = request.curvature == Curvature::observed;
  const bool outer = request.curvature == Curvature::outer;
  ReferenceSums sums{0, std::vector<Exact>(size), std::vector<Exact>(observed || outer ? size * size : 0)};
  Row index = 0;
  for (const ReferenceGroup& group : reference_groups(problem, set)) {
    const std::vector<Exact> shares = shares_of(problem, group, request.assignment, key_of_set(set).uniform(index++));
    const Exact weight = problem.weight(group.first);
    if (weight == 0) {
      continue;
    }
    const Exact classified = request.assignment == Assignment::best ? std::log(group.posterior[group.cluster]) : 0;
    sums.log_likelihood += weight * (group.log_density + classified);
    std::vector<Derivatives> parts;
    std::vector<Exact> gradient(size);
    for (int k = 0; k < shares.size(); ++k) {
      parts.push_back(differentiate(problem, set, group, k, observed));
      for (std::size_t i = 0; i < size; ++i) {
        gradient[i] += shares[k] * parts[k].first[i];
      }
    }
    for (std::size_t i = 0; i < size; ++i) {
      sums.gradient[i] += weight * gradient[i];
    }
    for (std::size_t at = 0; at < sums.curvature.size(); ++at) {
      const std::size_t i = at / size;
      const std::size_t j = at % size;
      Exact term = outer ? gradient[i] * gradient[j] : 0;
      for (int k = 0; observed && k < shares.size(); ++k) {
        const Derivatives& part = parts[k];
        term -= shares[k] * (part.second[at] + (part.first[i] - gradient[i]) * (part.first[j] - gradient[j]));
      }
      sums.curvature[at] += weight * term;
    }
  }
  return sums;
}

}  // namespace cumix::testing
