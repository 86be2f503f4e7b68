#pragma once

#include "kernels/families/count.hpp"
#include "kernels/math/incomplete.hpp"
#include "kernels/math/samplers.hpp"

namespace cumix::families {

/// log f = saturated + y log(mu / y) + y - mu.
struct Poisson : Count, NoShape {
  static constexpr FamilyTraits traits{.name = "poisson",
                                       .support = Support::count,
                                       .parameter_count = 1,
                                       .parameters = {{"mu", Link::log}},
                                       .data_count = data_count};

  template <class V>
  static CUMIX_LANE Density<V, 1> density(const V* data, V log_mu, int /*shape*/) {
    const Fit<V> row = fit(data, log_mu);
    return {row.saturated + (row.y * row.log_ratio + row.residual), {row.residual}, {V(0.5) * (row.y + row.mu)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, const V* parameter) {
    return {parameter[0], parameter[0]};
  }

  static CUMIX_LANE Tail tail(const Law& law, double y) {
    return gamma_tail(y + 1, law.parameter[0], law.parameter[0] - (y + 1)).mirrored();
  }

  static CUMIX_LANE double mode(const Law& law) { return std::floor(law.parameter[0]); }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    return draw_poisson(law.parameter[0], uniform);
  }
};

}  // namespace cumix::families
