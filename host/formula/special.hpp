#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "host/formula/evaluator.hpp"

// What the penalised terms have in common.

namespace cumix::formula {

/// The arguments of a special term: any number without a name, and options by name.
class SpecialArguments {
 public:
  /// Refuses other options than these.
  SpecialArguments(const Evaluator& evaluator, const Node& call, std::initializer_list<std::string_view> options);

  std::vector<const Node*> unnamed;

  /// Null if it is not given.
  [[nodiscard]] const Node* find(std::string_view option) const;

  /// The entries of `c(...)`, or one value so many times. Empty if it is not given.
  [[nodiscard]] std::vector<const Node*> list(std::string_view option, std::size_t count) const;

  /// Sets what `df` and `lambda` say, for a term with so many penalties.
  void read_strength(PenalisedTerm& term, std::size_t penalties) const;

 private:
  const Evaluator* evaluator_;
  const Node* call_;
};

/// Over the fitted rows, with their case weights, so that a weight and copies of the row give the same model.
std::vector<double> weighted_means(const Evaluator& evaluator, std::span<const Expression> columns);

/// Likewise, with divisor n: about the mean, and about zero. 1 in the place of 0.
std::vector<double> weighted_deviations(const Evaluator& evaluator, std::span<const Expression> columns);
double root_mean_square(const Evaluator& evaluator, const Expression& column);

}  // namespace cumix::formula
