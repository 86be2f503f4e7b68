#include "host/model/penaliser.hpp"

#include <algorithm>
#include <cmath>

namespace cumix {
namespace {

Vector entries_of(std::span<const int> parameters, std::span<const double> x) {
  Vector entries(parameters.size());
  std::ranges::transform(parameters, entries.begin(), [&](int parameter) { return x[parameter]; });
  return entries;
}

bool leads_siblings(const Problem& problem, const Penalty& penalty) {
  return !penalty.siblings.empty() && &problem.penalties[penalty.siblings[0]] == &penalty;
}

/// Calls visit(parameters, direction) for each way in which a term can move in all logits at no cost: `parameters` has
/// a list for each logit, and `direction` is of length 1 over one of them. A smooth can move within its null space. A
/// lasso's slopes can if none is zero, since then as many lie on each side, and so can the opposite groups of two
/// logits.
template <class Visit>
void each_free_shift(const Problem& problem, const Penalty& penalty, std::span<const double> theta, Visit visit) {
  std::vector<std::span<const int>> lists;
  lists.reserve(penalty.siblings.size());
  for (const int sibling : penalty.siblings) {
    lists.emplace_back(problem.penalties[sibling].parameters);
  }
  for (const Vector& direction : penalty.null_space) {
    visit(lists, direction);
  }
  for (std::size_t g = 0; g < penalty.groups.size(); ++g) {
    std::ranges::transform(penalty.siblings, lists.begin(),
                           [&](int sibling) { return std::span<const int>(problem.penalties[sibling].groups[g]); });
    if ((lists[0].size() == 1 || lists.size() == 2) &&
        std::ranges::all_of(lists, [&](std::span<const int> group) { return length_of(group, theta) > 0; })) {
      Vector direction = entries_of(lists[0], theta);
      scale(direction, 1 / length_of(lists[0], theta));
      visit(lists, direction);
    }
  }
}

void add_outer_product(std::span<const int> left, std::span<const int> right, const Vector& direction, double factor,
                       const Penaliser::EntryVisitor& visit) {
  for (std::size_t j = 0; j < right.size(); ++j) {
    for (std::size_t i = 0; i < left.size(); ++i) {
      visit(left[i], right[j], factor * direction[i] * direction[j]);
    }
  }
}

/// Subtracts from one parameter of each logit their median.
void subtract_median(const std::vector<int>& parameters, std::span<double> theta) {
  Vector values = entries_of(parameters, theta);
  std::ranges::sort(values);
  const double median = 0.5 * (values[(values.size() - 1) / 2] + values[values.size() / 2]);
  std::ranges::for_each(parameters, [&](int parameter) { theta[parameter] -= median; });
}

}  // namespace

double length_of(std::span<const int> parameters, std::span<const double> x) {
  return parameters.size() == 1 ? std::fabs(x[parameters[0]]) : norm(entries_of(parameters, x));
}

double strength_scale(const Problem& problem, const Penalty& penalty, std::span<const double> weights) {
  double weight = 1e-300;
  for (const int predictor : penalty.predictors) {
    weight += penalty.siblings.empty() ? weights[predictor] : 0;
  }
  for (const int sibling : penalty.siblings) {
    weight += weights[problem.penalties[sibling].predictors[0]] / problem.components();
  }
  return penalty.term->sparse() ? std::sqrt(weight) : weight;
}

double lambda_scale(const Penalty& penalty, double total_weight) {
  return (penalty.term->kind >= PenalisedTerm::Kind::ridge ? total_weight : 1) * penalty.unit *
         (penalty.term->sparse() ? 1 : penalty.unit);
}

Penaliser::Penaliser(const Problem& problem, std::span<const double> weights) : problem_(&problem) {
  for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
    const Penalty& penalty = problem.penalties[index];
    const Strength& strength = problem.strengths.of[index];
    Vector& values = strengths_.emplace_back(strength.values);
    const double information = strength_scale(problem, penalty, weights);
    for (double& value : values) {
      // Past this limit a strength changes nothing but the rounding error.
      value = strength.relative ? value * information : std::fmin(value, 1e9 * std::fmax(information, 1));
    }
    for (const std::vector<int>& group : penalty.groups) {
      if (values[0] > 0) {
        groups_.push_back({group, values[0] * std::sqrt(group.size())});
      }
    }
  }
}

double Penaliser::roughness(std::size_t penalty, std::size_t matrix, std::span<const double> theta) const {
  const Penalty& own = problem_->penalties[penalty];
  const Vector entries = entries_of(own.parameters, theta);
  if (own.matrices.empty()) {
    return dot(entries, entries);
  }
  double sum = 0;
  for (const Vector& row : own.term->roots[matrix]) {
    const double difference = dot(row, entries);
    sum += difference * difference;
  }
  return sum;
}

double Penaliser::value(std::size_t penalty, std::span<const double> theta) const {
  const Penalty& own = problem_->penalties[penalty];
  double sum = 0;
  for (const std::vector<int>& group : own.groups) {
    sum += strengths_[penalty][0] * std::sqrt(group.size()) * length_of(group, theta);
  }
  for (std::size_t matrix = 0; matrix < own.strengths() && !own.term->sparse(); ++matrix) {
    sum += 0.5 * strengths_[penalty][matrix] * roughness(penalty, matrix, theta);
  }
  return sum;
}

double Penaliser::value(std::span<const double> theta) const {
  double sum = -dot(problem_->strengths.tilt, theta);
  for (std::size_t penalty = 0; penalty < strengths_.size(); ++penalty) {
    sum += value(penalty, theta);
  }
  return sum;
}

void Penaliser::subtract_gradient(std::span<const double> theta, std::span<double> gradient) const {
  add_scaled(gradient.first(problem_->strengths.tilt.size()), 1, problem_->strengths.tilt);
  for (std::size_t penalty = 0; penalty < strengths_.size(); ++penalty) {
    const Penalty& own = problem_->penalties[penalty];
    if (own.term->sparse()) {
      continue;
    }
    const Vector entries = entries_of(own.parameters, theta);
    Vector slope(entries.size());
    add_scaled(slope, own.matrices.empty() ? strengths_[penalty][0] : 0, entries);
    for (std::size_t matrix = 0; matrix < own.matrices.size(); ++matrix) {
      for (const Vector& row : own.term->roots[matrix]) {
        add_scaled(slope, strengths_[penalty][matrix] * dot(row, entries), row);
      }
    }
    for (std::size_t j = 0; j < slope.size(); ++j) {
      gradient[own.parameters[j]] -= slope[j];
    }
  }
}

void Penaliser::add_lasso_slopes(std::span<const double> theta, double factor, std::span<double> sum) const {
  for (const Group& group : groups_) {
    if (const double length = length_of(group.parameters, theta); length > 0) {
      for (const int parameter : group.parameters) {
        sum[parameter] += factor * group.strength * theta[parameter] / length;
      }
    }
  }
}

void Penaliser::each_entry(std::size_t penalty, std::size_t matrix, const EntryVisitor& visit) const {
  const Penalty& own = problem_->penalties[penalty];
  for (int j = 0; j < own.parameters.size(); ++j) {
    if (own.matrices.empty()) {
      visit(own.parameters[j], own.parameters[j], 1);
      continue;
    }
    for (int i = 0; i < own.parameters.size(); ++i) {
      if (const double entry = own.matrices[matrix](i, j); entry != 0) {
        visit(own.parameters[i], own.parameters[j], entry);
      }
    }
  }
}

void Penaliser::each_quadratic(const EntryVisitor& visit) const {
  for (std::size_t penalty = 0; penalty < strengths_.size(); ++penalty) {
    const Penalty& own = problem_->penalties[penalty];
    for (std::size_t matrix = 0; matrix < own.strengths() && !own.term->sparse(); ++matrix) {
      each_entry(penalty, matrix,
                 [&](int row, int column, double entry) { visit(row, column, strengths_[penalty][matrix] * entry); });
    }
  }
}

void Penaliser::each_curvature(std::span<const double> theta, double stiffness, const EntryVisitor& visit) const {
  each_quadratic(visit);
  for (const Group& group : groups_) {
    if (const double length = length_of(group.parameters, theta); length > 0 && group.parameters.size() > 1) {
      const double bend = group.strength / length;
      std::ranges::for_each(group.parameters, [&](int parameter) { visit(parameter, parameter, bend); });
      add_outer_product(group.parameters, group.parameters, entries_of(group.parameters, theta),
                        -bend / (length * length), visit);
    }
  }
  for (const Penalty& penalty : problem_->penalties) {
    if (stiffness > 0 && leads_siblings(*problem_, penalty)) {
      each_free_shift(*problem_, penalty, theta, [&](const auto& lists, const Vector& direction) {
        for (const std::span<const int> left : lists) {
          for (const std::span<const int> right : lists) {
            add_outer_product(left, right, direction, stiffness, visit);
          }
        }
      });
    }
  }
}

std::vector<bool> Penaliser::support(std::span<const double> theta) const {
  std::vector<bool> free(theta.size(), true);
  for (const Group& group : groups_) {
    if (length_of(group.parameters, theta) == 0) {
      std::ranges::for_each(group.parameters, [&](int parameter) { free[parameter] = false; });
    }
  }
  return free;
}

void centre_gate(const Problem& problem, std::span<double> theta) {
  for (const Penalty& penalty : problem.penalties) {
    if (!leads_siblings(problem, penalty)) {
      continue;
    }
    for (std::size_t g = 0; g < penalty.groups.size(); ++g) {
      for (std::size_t j = 0;
           j < penalty.groups[g].size() && (penalty.groups[g].size() == 1 || problem.components() == 2); ++j) {
        std::vector<int> parameters;
        std::ranges::transform(penalty.siblings, std::back_inserter(parameters),
                               [&](int sibling) { return problem.penalties[sibling].groups[g][j]; });
        subtract_median(parameters, theta);
      }
    }
    for (const Vector& direction : penalty.null_space) {
      double mean = 0;
      for (const int sibling : penalty.siblings) {
        mean += dot(direction, entries_of(problem.penalties[sibling].parameters, theta)) / problem.components();
      }
      for (const int sibling : penalty.siblings) {
        for (std::size_t j = 0; j < direction.size(); ++j) {
          theta[problem.penalties[sibling].parameters[j]] -= mean * direction[j];
        }
      }
    }
  }
}

}  // namespace cumix
