#pragma once

#include "kernels/stages/factor.hpp"

// What one row reads and adds for indexed terms. Their slots are design columns, so they have no variants.

namespace cumix {

/// The level that a slot holds, or `levels` if it holds none of them.
template <class Real>
CUMIX_LANE int level_of(Real stored, int levels) {
  const auto none = static_cast<Real>(levels);
  const Real capped = stored < none ? stored : none;
  return static_cast<int>(stored < 0 ? none : capped);
}

/// One indexed term of a predictor.
struct Lookup {
  int line = 0;
  int value_slot = -1;  ///< A negative one stands for 1.
  int first_coefficient = 0;

  /// For one row, in plain numbers. `coefficients` are the term's own.
  template <class Data, class Work, class Real>
  CUMIX_LANE void operator()(Data data, Work work, const Real* coefficients, int level, int levels) const {
    if (level < levels) {
      work[line] += value_slot < 0 ? coefficients[level] : coefficients[level] * data[value_slot];
    }
  }
};

/// A line times up to two slots, summed over the rows of level l into sums[out + l].
struct LevelSum {
  int line = 0;
  int left = -1;  ///< A negative slot stands for 1.
  int right = -1;
  int out = 0;

  template <class Data, class Work, class V = LaneOf<Work>>
  [[nodiscard]] CUMIX_LANE V term(Data data, Work work) const {
    const V scaled = left < 0 ? V(work[line]) : work[line] * data[left];
    return right < 0 ? scaled : scaled * data[right];
  }
};

}  // namespace cumix
