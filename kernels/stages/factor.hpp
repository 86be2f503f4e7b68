#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/families/family.hpp"
#include "kernels/math/dual.hpp"

// A stage is the work of one step of a pass on one lane of rows. `data[slot]` is the stored row and `work[line]` its
// scratch; both are views that an engine supplies. Engines own the loops, and stages all the maths.

namespace cumix {

/// The lane type of a view.
template <class View>
using LaneOf = std::remove_cvref_t<decltype(std::declval<View>()[0])>;

/// Where entry (i, j) of a symmetric matrix is in its lower triangle, stored row by row.
CUMIX_LANE constexpr int triangle_index(int i, int j) { return i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j; }

enum class FactorWork : std::uint8_t {
  score,    ///< Adds the log density to the joint line, and replaces the predictors by their scores.
  scoring,  ///< Also writes each predictor's M-step weight to the extra lines, and then any statistics.
  second,   ///< Also writes the second derivatives there: the lower triangle, row by row.
  moments,  ///< Only writes the parameters on their natural scale there, and then the mean and variance.
};

/// One factor's density.
struct FactorStage {
  FactorWork work = FactorWork::score;
  bool first = true;            ///< The first factor of its component sets the joint line, and the others add to it.
  bool constant_shape = false;  ///< Every predictor after the first is the same in all rows.
  int data = 0;                 ///< Slot.
  int eta = 0;                  ///< Lines.
  int joint = 0;
  int extra = 0;
  double smoothing = 0;
  bool slopes = false;  ///< For the moments of a user's family: the log density's slope in each column follows them.
};

/// Runs a FactorStage for family F. `prepare` may be hoisted out of the rows if the stage has a constant shape.
template <class F, FactorWork kind, class V>
struct FactorKernel {
  static constexpr int parameters = F::traits.parameter_count;
  static constexpr int data_count = F::traits.data_count;
  using Number = std::conditional_t<kind == FactorWork::second, Dual<V, parameters>, V>;

  template <class Work>
  static CUMIX_LANE Number predictor(const FactorStage& stage, Work work, int j) {
    if constexpr (kind == FactorWork::second) {
      return Number::variable(work[stage.eta + j], j);
    } else {
      return work[stage.eta + j];
    }
  }

  template <class Work>
  static CUMIX_LANE auto prepare(const FactorStage& stage, Work work) {
    Number eta[parameters];
    CUMIX_UNROLL
    for (int j = 0; j < parameters; ++j) {
      eta[j] = predictor(stage, work, j);
    }
    return F::prepare(eta, Number(stage.smoothing));
  }

  template <class Data, class Work, class Shape>
  static CUMIX_LANE void run(const FactorStage& stage, Data data, Work work, const Shape& shape) {
    Number observed[data_count];
    CUMIX_UNROLL
    for (int j = 0; j < data_count; ++j) {
      observed[j] = Number(data[stage.data + j]);
    }
    if constexpr (kind == FactorWork::moments) {
      write_moments(stage, observed, work);
    } else {
      if constexpr (kind == FactorWork::scoring && F::traits.statistics > 0) {
        F::write_statistics(observed, predictor(stage, work, 0), shape, work, stage.extra + parameters);
      }
      write_density(stage, F::density(observed, predictor(stage, work, 0), shape), work);
    }
  }

 private:
  static CUMIX_LANE V plain(const Number& x) {
    if constexpr (kind == FactorWork::second) {
      return x.value;
    } else {
      return x;
    }
  }

  template <class Work>
  static CUMIX_LANE void write_density(const FactorStage& stage, const Density<Number, parameters>& density,
                                       Work work) {
    const V log_density = plain(density.log_density);
    work[stage.joint] = stage.first ? log_density : work[stage.joint] + log_density;
    CUMIX_UNROLL
    for (int j = 0; j < parameters; ++j) {
      work[stage.eta + j] = plain(density.score[j]);
      if constexpr (kind == FactorWork::scoring) {
        work[stage.extra + j] = density.weight[j];
      } else if constexpr (kind == FactorWork::second) {
        CUMIX_UNROLL
        for (int i = 0; i <= j; ++i) {
          work[stage.extra + triangle_index(i, j)] = density.score[j].slope[i];
        }
      }
    }
  }

  template <class Work>
  static CUMIX_LANE void write_moments(const FactorStage& stage, const V* observed, Work work) {
    constexpr FamilyTraits traits = F::traits;
    V natural[parameters];
    CUMIX_UNROLL
    for (int j = 0; j < parameters; ++j) {
      natural[j] = inverse_link(traits.parameters[j].link, V(work[stage.eta + j]));
      work[stage.extra + j] = natural[j];
    }
    const Moments<V> moments = F::moments(observed, natural);
    work[stage.extra + parameters] = moments.mean;
    work[stage.extra + parameters + 1] = moments.variance;
    if constexpr (requires { F::write_slopes(observed, natural, work, 0); }) {
      if (stage.slopes) {
        F::write_slopes(observed, natural, work, stage.extra + parameters + 2);
      }
    }
  }
};

}  // namespace cumix
