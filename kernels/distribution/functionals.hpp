#pragma once

#include "kernels/distribution/crps.hpp"
#include "kernels/distribution/mode.hpp"
#include "kernels/distribution/quantile.hpp"
#include "kernels/distribution/residual.hpp"

namespace cumix {
namespace distribution {

template <class Work>
CUMIX_LANE double evaluate(const DistributionStage& stage, const Mixture<Work>& mixture, Work work, RandomKey key,
                           Row row) {
  switch (stage.kind) {
    case Functional::cdf: {
      const double lower = mixture.probability(Side::lower, mixture.y);
      return lower > 1 ? 1 : lower;
    }
    case Functional::residual:
      return residual(mixture, mixture.discrete || mixture.atoms ? RowDraws(key, row, stage.response)() : 1);
    case Functional::crps:
      return crps(mixture);
    case Functional::quantile:
      return mixture.discrete ? count_quantile(mixture, stage.probability)
                              : continuous_quantile(mixture, stage.probability);
    case Functional::mode:
      return mode(mixture);
    case Functional::slope:
      return mixture.log_slope();
    case Functional::draw:
      return draw_from(mixture.component(static_cast<int>(work[stage.cluster])), RowDraws(key, row, stage.response));
  }
  return NAN;
}

}  // namespace distribution

/// Writes the stage's functional of one row's mixture to its `out` line. `data` and `work` are views of the row, in
/// float or double. `row` is its index in the engine, which keys its draws. The result is NaN if a parameter of a
/// component with any weight is or if it does not exist, and infinite if it is set by one that overflowed.
template <class Data, class Work>
CUMIX_LANE void run_functional(const DistributionStage& stage, const DistributionPart* parts, Data data, Work work,
                               RandomKey key, Row row) {
  const distribution::Mixture<Work> mixture(stage.components, parts, data, work);
  const bool defined = mixture.defined && (mixture.first() < mixture.end() || stage.kind == Functional::slope);
  const double value = defined ? distribution::evaluate(stage, mixture, work, key, row) : NAN;
  work[stage.out] = abs(value) > 1e-10 * distribution::vast ? value * INFINITY : value;
}

}  // namespace cumix
