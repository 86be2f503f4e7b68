#pragma once

#include <cstdint>

#include "kernels/math/lane.hpp"

// The update rules, for one lane of parameters.

namespace cumix {

/// AdamW is `adam` with a decay; see TrainingRequest.
enum class Rule : std::uint8_t { sgd, adam, rmsprop, adagrad, adadelta };

struct Optimiser {
  Rule rule = Rule::adam;
  double momentum = 0;  ///< For sgd and rmsprop, and Adam's beta 1.
  double memory = 0;    ///< What a running mean of squares keeps at each step: Adam's beta 2, and the others' rho.
  double epsilon = 0;
  double clip = 0;  ///< A batch's gradient is shortened to this length; 0 leaves it.
};

/// What all parameters share in one step.
struct Pace {
  double rate = 0;
  double first_correction = 1;  ///< Adam's, for running means that start at 0.
  double second_correction = 1;
};

template <class V>
struct Move {
  V step;  ///< To subtract.
  /// The step for each unit of a gradient that stays the same. A penalty's step must have this size too, or the two
  /// would not balance at the minimum of their sum.
  V reach;
};

/// `first` and `second` are the rule's state, and start at 0.
template <Rule rule, class V>
CUMIX_LANE Move<V> apply_rule(const Optimiser& optimiser, const Pace& pace, V gradient, V& first, V& second) {
  const V rate(pace.rate);
  const V epsilon(optimiser.epsilon);
  const auto blend = [](double keep, V mean, V value) { return V(keep) * mean + V(1 - keep) * value; };
  if constexpr (rule == Rule::sgd) {
    first = V(optimiser.momentum) * first + gradient;
    return {rate * first, V(pace.rate / (1 - optimiser.momentum))};
  } else if constexpr (rule == Rule::adam) {
    first = blend(optimiser.momentum, first, gradient);
    second = blend(optimiser.memory, second, gradient * gradient);
    const V reach = rate / (sqrt(second * V(pace.second_correction)) + epsilon);
    return {reach * first * V(pace.first_correction), reach};
  } else if constexpr (rule == Rule::rmsprop) {
    second = blend(optimiser.memory, second, gradient * gradient);
    const V inverse_size = V(1) / (sqrt(second) + epsilon);
    first = V(optimiser.momentum) * first + gradient * inverse_size;
    return {rate * first, inverse_size * V(pace.rate / (1 - optimiser.momentum))};
  } else if constexpr (rule == Rule::adagrad) {
    second = second + gradient * gradient;
    const V reach = rate / (sqrt(second) + epsilon);
    return {reach * gradient, reach};
  } else {
    second = blend(optimiser.memory, second, gradient * gradient);
    const V ratio = sqrt((first + epsilon) / (second + epsilon));
    const V change = ratio * gradient;
    first = blend(optimiser.memory, first, change * change);
    return {rate * change, rate * ratio};
  }
}

/// Calls action.operator()<rule>().
template <class Action>
CUMIX_LANE void with_rule(Rule rule, Action action) {
  switch (rule) {
    case Rule::sgd:
      return action.template operator()<Rule::sgd>();
    case Rule::adam:
      return action.template operator()<Rule::adam>();
    case Rule::rmsprop:
      return action.template operator()<Rule::rmsprop>();
    case Rule::adagrad:
      return action.template operator()<Rule::adagrad>();
    case Rule::adadelta:
      return action.template operator()<Rule::adadelta>();
  }
}

}  // namespace cumix
