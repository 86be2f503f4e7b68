#pragma once

#include <iterator>

#include "kernels/family_table.hpp"
#include "kernels/stages/factor.hpp"

namespace cumix {

template <class U>
constexpr FamilyTraits traits_of() {
  static_assert(std::size(U::parameters) <= max_family_parameters, "a family has up to 8 parameters");
  FamilyTraits traits{U::name, Support::real, static_cast<int>(std::size(U::parameters)), {}, 1};
  for (int j = 0; j < traits.parameter_count; ++j) {
    traits.parameters[j] = U::parameters[j];
  }
  if constexpr (requires { U::support; }) {
    static_assert(U::support != Support::successes, "for successes and failures, take two columns of counts");
    traits.support = U::support;
  }
  if constexpr (requires { U::columns; }) {
    static_assert(U::columns >= 1 && U::columns <= max_family_data, "a response has up to 8 columns");
    traits.columns = traits.data_count = U::columns;
  }
  if constexpr (requires { U::statistic_count; }) {
    traits.statistics = U::statistic_count;
  }
  if constexpr (requires { U::manifold; }) {
    static_assert(U::manifold.first + U::manifold.count() <= std::ssize(U::parameters),
                  "the manifold has too many parameters");
    traits.constraint = U::manifold;
  }
  traits.has_moments = traits.columns == 1 && requires(const double* p) { U::moments(p); };
  return traits;
}

/// Gives a user's family U, as docs/extending.md describes it, the members that family.hpp lists.
template <class U>
struct AdaptedFamily {
  static constexpr FamilyTraits traits = traits_of<U>();
  static constexpr int count = traits.parameter_count;
  static constexpr int columns = traits.columns;

  template <class V>
  struct Shape {
    V eta[count];
  };

  static CUMIX_LANE void observe(double y, double /*trials*/, double* data) { data[0] = y; }
  static double trials(const double* /*data*/) { return 1; }
  static Start start(double /*centre*/, double /*variance*/) { return {}; }

  /// As if the first parameter were the mean. Where it is not, starts still differ as their rows do.
  static double link_response(const double* data) {
    const Link link = traits.parameters[0].link;
    const double size = std::fabs(data[0]) + (traits.continuous() ? 0 : 0.5);
    return link == Link::identity ? data[0]
           : link == Link::log    ? log(size)
                                  : link_of(link, std::fmin(std::fmax(data[0], 0.1), 0.9));
  }

  template <class V>
  static CUMIX_LANE Shape<V> prepare(const V* eta, V /*smoothing*/) {
    Shape<V> shape;
    CUMIX_ALWAYS_UNROLL
    for (int j = 0; j < count; ++j) {
      shape.eta[j] = eta[j];
    }
    return shape;
  }

  /// The M-step's weight is the size of the second derivative, or at a kink the square of the first.
  template <class V>
  static CUMIX_LANE Density<V, count> density(const V* data, V first, Shape<V> shape) {
    shape.eta[0] = first;
    Density<V, count> result = scores(data, shape.eta);
    if constexpr (!is_dual<V>) {
      using Number = Dual<V, count>;
      const Density<Number, count> twice = scores(constants<Number>(data).at, variables<count>(shape.eta).at);
      CUMIX_ALWAYS_UNROLL
      for (int j = 0; j < count; ++j) {
        const V curvature = abs(twice.score[j].slope[j]);
        result.weight[j] = select(curvature > V(0), curvature, result.score[j] * result.score[j]);
      }
    }
    return result;
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* /*data*/, [[maybe_unused]] const V* parameter) {
    if constexpr (traits_of<U>().has_moments) {
      return U::moments(parameter);
    } else {
      return {V(NAN), V(NAN)};
    }
  }

  template <class V, class Work>
  static CUMIX_LANE void write_statistics(const V* data, V first, Shape<V> shape, Work work, int line) {
    shape.eta[0] = first;
    V statistics[U::statistic_count];
    U::statistics(data, natural(shape.eta).at, statistics);
    CUMIX_ALWAYS_UNROLL
    for (int j = 0; j < U::statistic_count; ++j) {
      work[line + j] = statistics[j];
    }
  }

  template <class V, class Work>
  static CUMIX_LANE void write_slopes(const V* data, const V* parameter, Work work, int line) {
    using Number = Dual<V, columns>;
    const Number value = U::log_density(variables<columns>(data).at, constants<Number, count>(parameter).at);
    CUMIX_ALWAYS_UNROLL
    for (int j = 0; j < columns; ++j) {
      work[line + j] = value.slope[j];
    }
  }

  static FamilyHooks hooks() {
    FamilyHooks hooks{
        [](const double* y, const double* parameters) -> double { return U::log_density(y, parameters); }};
    if constexpr (requires { U::start; }) {
      hooks.start = U::start;
    }
    if constexpr (traits.statistics > 0) {
      hooks.m_step = U::m_step;
    }
    if constexpr (requires { U::draw; }) {
      hooks.draw = U::draw;
    }
    if constexpr (requires(const double* p) { U::log_prior(p); }) {
      hooks.log_prior = log_prior;
    }
    if constexpr (requires { U::entropy; }) {
      hooks.entropy = U::entropy;
    }
    if constexpr (requires { U::divergence; }) {
      hooks.divergence = U::divergence;
    }
    return hooks;
  }

 private:
  template <class V, int size>
  struct Values {
    V at[size];
  };

  template <class Number, int size = columns, class V>
  static CUMIX_LANE Values<Number, size> constants(const V* values) {
    Values<Number, size> result;
    CUMIX_ALWAYS_UNROLL
    for (int j = 0; j < size; ++j) {
      result.at[j] = Number(values[j]);
    }
    return result;
  }

  template <int size, class V>
  static CUMIX_LANE Values<Dual<V, size>, size> variables(const V* values) {
    Values<Dual<V, size>, size> result;
    CUMIX_ALWAYS_UNROLL
    for (int j = 0; j < size; ++j) {
      result.at[j] = Dual<V, size>::variable(values[j], j);
    }
    return result;
  }

  template <class V>
  static CUMIX_LANE Values<V, count> natural(const V* eta) {
    constexpr FamilyTraits own = traits_of<U>();
    Values<V, count> result;
    CUMIX_ALWAYS_UNROLL
    for (int j = 0; j < count; ++j) {
      result.at[j] = inverse_link(own.parameters[j].link, eta[j]);
    }
    return result;
  }

  /// Without the weights.
  template <class V>
  static CUMIX_LANE Density<V, count> scores(const V* y, const V* eta) {
    Density<V, count> result{};
    if constexpr (requires { U::gradient(y, eta, result.score); }) {
      constexpr FamilyTraits own = traits_of<U>();
      const Values<V, count> p = natural(eta);
      result.log_density = U::log_density(y, p.at);
      U::gradient(y, p.at, result.score);
      CUMIX_ALWAYS_UNROLL
      for (int j = 0; j < count; ++j) {
        const Link link = own.parameters[j].link;
        result.score[j] = link == Link::identity
                              ? result.score[j]
                              : result.score[j] * (link == Link::log ? p.at[j] : p.at[j] * (V(1) - p.at[j]));
      }
    } else {
      const Dual<V, count> value =
          U::log_density(constants<Dual<V, count>>(y).at, natural(variables<count>(eta).at).at);
      result.log_density = value.value;
      CUMIX_ALWAYS_UNROLL
      for (int j = 0; j < count; ++j) {
        result.score[j] = value.slope[j];
      }
    }
    return result;
  }

  static double log_prior(const double* eta, double* gradient, double* weights) {
    const Dual<Dual<double, count>, count> value =
        U::log_prior(natural(variables<count>(variables<count>(eta).at).at).at);
    for (int j = 0; j < count; ++j) {
      gradient[j] = value.slope[j].value;
      weights[j] = std::fabs(value.slope[j].slope[j]);
    }
    return value.value.value;
  }
};

}  // namespace cumix
