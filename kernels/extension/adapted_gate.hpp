#pragma once

#include "kernels/stages/factor.hpp"

namespace cumix {

/// Lets the engines run a user's gate U as they would a family.
template <class U>
struct AdaptedGate {
  static constexpr FamilyTraits traits{U::name, Support::real, 0, {}, 1};

  static CUMIX_LANE void observe(double y, double /*trials*/, double* data) { data[0] = y; }
};

/// The stage's `joint` is the number of components, and it has twice as many extra lines. For FactorWork::score it
/// keeps the logits there, and replaces them by the log weights. For `scoring` it turns the derivatives by those into
/// derivatives by the logits.
template <class U, FactorWork kind, class V>
struct FactorKernel<AdaptedGate<U>, kind, V> {
  template <class Work>
  static CUMIX_LANE int prepare(const FactorStage& /*stage*/, Work /*work*/) {
    return 0;
  }

  template <class Data, class Work>
  static CUMIX_LANE void run(const FactorStage& stage, Data /*data*/, Work work, int /*shape*/) {
    const int components = stage.joint;
    const int kept = stage.extra + (kind == FactorWork::score ? 0 : components);
    for (int k = 0; k < components; ++k) {
      work[kept + k] = work[stage.eta + k];
    }
    for (int j = 0; j < components; ++j) {
      if constexpr (kind == FactorWork::score) {
        work[stage.eta + j] = U::template log_weight<V>(j, components, Logits<V, Work>{work, stage.extra, -1});
      } else if constexpr (kind == FactorWork::scoring) {
        V sum(0);
        for (int k = 0; k < components; ++k) {
          using Number = Dual<V, 1>;
          sum = sum +
                work[kept + k] *
                    U::template log_weight<Number>(k, components, Logits<Number, Work>{work, stage.extra, j}).slope[0];
        }
        work[stage.eta + j] = sum;
      }
    }
  }

 private:
  template <class Number, class Work>
  struct Logits {
    Work work;
    int first;
    int varied;

    CUMIX_LANE Number operator[](int k) const {
      if constexpr (is_dual<Number>) {
        return k == varied ? Number::variable(work[first + k], 0) : Number(V(work[first + k]));
      } else {
        return work[first + k];
      }
    }
  };
};

}  // namespace cumix
