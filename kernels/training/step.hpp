#pragma once

#include "kernels/training/rules.hpp"

// One step of training, from a batch's gradient to the next state. Engines own the memory and the loops.
//
// The state is kept twice, and a step reads one copy and writes the other. So to undo it is to go back to the first.

namespace cumix {

/// What is kept for each parameter.
enum class Field : std::uint8_t {
  value,
  first,  ///< Those of the rule.
  second,
  removed,  ///< In a penalised group: what the latest shrinking took off,
  reach,    ///< and the step size that this stands for.
};
inline constexpr int field_count = 5;

/// The part of the state that is not by parameter.
struct Ledger {
  int current = 0;        ///< The copy that the next batch is evaluated at.
  bool can_undo = false;  ///< The other copy is the one before it.
  bool moves = false;     ///< The latest batch makes a step.
  Row undone = 0;         ///< Batches with a loss that was not finite.
  double momentum_power[2] = {1, 1};
  double memory_power[2] = {1, 1};
  double gradient_factor = 0;  ///< From the batch's sums to the clipped gradient of the mean loss.
  Pace pace;

  /// Takes a batch's log-likelihood and the squared length of its gradient, which `loss_factor` turns into those of the
  /// mean loss. Afterwards, if `moves`, the current copy is to be written from the other.
  CUMIX_LANE void judge(const Optimiser& optimiser, double loss_factor, double log_likelihood, double squared_length) {
    moves = std::fabs(log_likelihood) + squared_length < HUGE_VAL;
    const int from = current;
    current = moves || can_undo ? 1 - from : from;
    can_undo = moves;
    if (!moves) {
      ++undone;
      return;
    }
    const double length = optimiser.clip > 0 ? std::fabs(loss_factor) * sqrt(squared_length) : 0;
    gradient_factor = length > optimiser.clip ? loss_factor * optimiser.clip / length : loss_factor;
    momentum_power[current] = flushed(momentum_power[from] * optimiser.momentum);
    memory_power[current] = flushed(memory_power[from] * optimiser.memory);
    pace.first_correction = 1 / (1 - momentum_power[current]);
    pace.second_correction = 1 / (1 - memory_power[current]);
  }

 private:
  /// A power would come to rest on a subnormal number, which is slow.
  static CUMIX_LANE double flushed(double power) { return power < 1e-20 ? 0 : power; }
};

/// The arrays of a step, in an engine's memory. Those by parameter have `stride` entries, and are aligned for any lane.
template <class Real>
struct StepArraysOf {
  int stride = 0;
  Real* state = nullptr;     ///< By copy, then Field.
  Real* gradient = nullptr;  ///< Of the batch's log-likelihood.
  /// Null if nothing is penalised. Otherwise three arrays: the diagonal of S, the linear term and the decay.
  const Real* penalty = nullptr;

  int groups = 0;
  const int* group_starts = nullptr;  ///< Into `members`, and then the end of the last.
  const int* members = nullptr;
  const double* strengths = nullptr;
  double retention = 0;  ///< See shrink_group.

  [[nodiscard]] CUMIX_LANE Real* at(int copy, Field field) const {
    return state + static_cast<Row>(copy * field_count + static_cast<int>(field)) * stride;
  }
};

using StepArrays = StepArraysOf<double>;

/// Steps the parameters of one lane, from number `first` on. The quadratic penalty is taken implicitly, at the end of
/// the step, which is stable however stiff it is.
template <Rule rule, class V, class Real>
CUMIX_LANE void update(const StepArraysOf<Real>& arrays, const Optimiser& optimiser, const Ledger& ledger, int first) {
  const auto read = [&](const Real* array) { return *reinterpret_cast<const V*>(array + first); };
  const auto before = [&](Field field) { return read(arrays.at(1 - ledger.current, field)); };
  const auto write = [&](Field field, V lane) {
    *reinterpret_cast<V*>(arrays.at(ledger.current, field) + first) = lane;
  };
  V moments[] = {before(Field::first), before(Field::second)};
  const V gradient = read(arrays.gradient) * V(ledger.gradient_factor);
  const Move<V> move = apply_rule<rule>(optimiser, ledger.pace, gradient, moments[0], moments[1]);
  V value = before(Field::value) - move.step;
  if (arrays.penalty != nullptr) {
    const V damping = V(1) / (V(1) + move.reach * read(arrays.penalty));
    const V decay = V(ledger.pace.rate) * read(arrays.penalty + 2 * arrays.stride) * before(Field::value);
    value = (value - decay - move.reach * read(arrays.penalty + arrays.stride)) * damping;
    if (arrays.groups > 0) {
      write(Field::reach, move.reach * damping);
    }
  }
  write(Field::value, value);
  write(Field::first, moments[0]);
  write(Field::second, moments[1]);
}

/// Follows `update`: the proximal step of strength * |group|, in the metric of the parameters' own step sizes e.
///
/// The result for values z is 0 if |z / e| <= strength. Otherwise it is z r / (r + strength e), where its length r
/// solves |z / (r + strength e)| = 1. The reciprocal of the left side is concave in r, so Newton's method rises to the
/// root from 0, and for a group of one in a single step.
///
/// One batch's noise would keep most groups off 0. So a share of what was taken off is put back, along with that share
/// of the step size. That cancels for a group away from 0, and one at 0 is tested on a running mean of its gradient.
CUMIX_LANE void shrink_group(const StepArrays& arrays, const Ledger& ledger, int group) {
  double* const value = arrays.at(ledger.current, Field::value);
  double* const removed = arrays.at(ledger.current, Field::removed);
  double* const reach = arrays.at(ledger.current, Field::reach);
  const int* const begin = arrays.members + arrays.group_starts[group];
  const int* const end = arrays.members + arrays.group_starts[group + 1];
  const double strength = arrays.strengths[group];
  for (const int* i = begin; i < end; ++i) {
    value[*i] += arrays.retention * arrays.at(1 - ledger.current, Field::removed)[*i];
    reach[*i] += arrays.retention * arrays.at(1 - ledger.current, Field::reach)[*i];
  }
  double length = 0;
  for (int iteration = 0; iteration < 50; ++iteration) {
    double squares = 0;
    double slope = 0;
    for (const int* i = begin; i < end; ++i) {
      const double inverse = 1 / (length + strength * reach[*i]);
      const double ratio = value[*i] * inverse;
      squares += ratio * ratio;
      slope += ratio * ratio * inverse;
    }
    if (!(squares > 1 + 1e-14)) {
      break;
    }
    length += (sqrt(squares) - 1) * (squares / slope);
  }
  for (const int* i = begin; i < end; ++i) {
    const double kept = length > 0 ? value[*i] * length / (length + strength * reach[*i]) : 0;
    removed[*i] = value[*i] - kept;
    value[*i] = kept;
  }
}

}  // namespace cumix
