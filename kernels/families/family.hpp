#pragma once

#include <cstdint>

#include "kernels/math/lane.hpp"
#include "kernels/math/tail.hpp"

// A family is a struct with these static members. V is any lane type, and `eta` holds the parameters on the link scale.
//
//   traits                      a FamilyTraits
//   observe(y, trials, data)    fills the row's `data_count` numbers: all that depends on the response alone
//   prepare(eta, smoothing)     whatever does not depend on the first parameter. When the other predictors are
//                               constant it runs once for many rows.
//   density(data, eta0, shape)  a Density, given what `prepare` returned
//   moments(data, parameter)    mean and variance, from the parameters on their natural scale; NaN if there is none
//   link_response(data)         a rough value of the first predictor that would suit this row, for starts
//   start(centre, variance)     a Start, given the mean of link_response and its scatter about a regression
//
// The rest serve kernels/distribution/. They take plain doubles, and may loop and branch.
//
//   response(data), trials(data)  what `observe` was given; 1 trial unless the support is `successes`
//   tail(law, y)                  the distribution function, as a Tail. For counts, y is a whole number from 0 up
//   height(law, y)                the density and its slope in y; only for a continuous family
//   mode(law)                     where the density is highest. It must not fall before that point, nor rise after it,
//                                 unless to a pole or to `other_mode(law)`, which only such a family of counts has
//   draw(law, uniform)            an exact draw, from any number of calls of `uniform()`

namespace cumix {

inline constexpr int max_family_parameters = 8;
inline constexpr int max_family_data = 8;
inline constexpr int max_law_parameters = 3;  ///< Of a built-in family.
inline constexpr int max_law_data = 4;

/// A family's own links are among the first three. The last is that of a correlation.
enum class Link : std::uint8_t { identity, log, logit, probit, cloglog, inverse, sqrt, atanh };

CUMIX_LANE constexpr bool is_for_probabilities(Link link) { return link >= Link::logit && link <= Link::cloglog; }

enum class Support : std::uint8_t {
  real,
  nonnegative,
  positive,
  unit,  ///< Above 0 and below 1.
  count,
  binary,
  successes,  ///< A count out of a number of trials.
};

/// A tail that falls as |y|^-index has moments only of orders under the index.
enum class PowerTail : std::uint8_t {
  none,
  first,   ///< The index is 1.
  shaped,  ///< The index is the last parameter.
};

struct Parameter {
  const char* name = "";
  Link link = Link::identity;
};

/// Consecutive parameters that lie on a manifold.
struct Constraint {
  enum class Kind : std::uint8_t {
    none,
    sphere,             ///< `size` parameters whose squares add up to 1.
    positive_definite,  ///< The lower triangle, row by row, of a matrix of order `size`.
  };

  Kind kind = Kind::none;
  int first = 0;
  int size = 0;

  [[nodiscard]] constexpr int count() const { return kind == Kind::positive_definite ? size * (size + 1) / 2 : size; }
};

struct FamilyTraits {
  const char* name;
  Support support;
  int parameter_count;
  Parameter parameters[max_family_parameters];
  int data_count;
  /// The parameters start with a location and a log scale, so the response may be standardised.
  bool location_scale = false;
  /// The density has a kink at its location, which `smoothing` (in units of the scale) rounds off.
  bool kinked = false;
  /// The parameters are given, not estimated. They are points on the response's axis, in ascending order.
  bool fixed = false;
  /// With one, the first parameter is a scale, or the second if `location_scale` is set.
  PowerTail power_tail = PowerTail::none;
  // The rest are for families that users write.
  int columns = 1;     ///< Of the response. They are its data, as they stand.
  int statistics = 0;  ///< So many sums serve its closed-form M-step.
  bool has_moments = true;
  Constraint constraint = {};

  [[nodiscard]] constexpr bool continuous() const { return support < Support::count; }
};

template <class V, int N>
struct Density {
  V log_density;
  V score[N];  ///< Derivatives of the log density by the predictors.
  /// Positive weights for the M-step, whose expectation is about the Fisher information. Where it is possible they are
  /// the mean of the information at the predictor and at the value that would fit the row exactly: score / weight is
  /// then a bounded function of the distance between the two, 2 tanh(d / 2), and a step cannot overshoot.
  V weight[N];
};

template <class V>
struct Moments {
  V mean;
  V variance;
};

/// Predictors to start from.
struct Start {
  double shift = 0;  ///< What the first lies above the mean of link_response.
  double shapes[max_law_parameters - 1] = {};
};

/// One member of a family. Its parameters are on their natural scale, finite, and strictly inside their range.
struct Law {
  double parameter[max_law_parameters] = {};
  double trials = 1;
};

struct Height {
  double value = 0;
  double slope = 0;      ///< At a kink, anything between the slopes on its two sides.
  double log_slope = 0;  ///< That of the log density, which is there even where the value underflows.

  static CUMIX_LANE Height with_log_slope(double value, double log_slope) {
    return {value, value > 0 ? value * log_slope : 0, log_slope};
  }
};

/// For families with one parameter.
struct NoShape {
  template <class V>
  static CUMIX_LANE int prepare(const V* /*eta*/, V /*smoothing*/) {
    return 0;
  }
  static Start start(double /*centre*/, double /*variance*/) { return {}; }
};

template <class V>
CUMIX_LANE V inverse_link(Link link, V eta) {
  if (link == Link::identity) {
    return eta;
  }
  return link == Link::log ? exp(eta) : reciprocal(V(1) + exp(-eta));
}

/// For a family's own link.
CUMIX_LANE double link_of(Link link, double value) {
  return link == Link::identity ? value : log(link == Link::log ? value : value / (1 - value));
}

/// The M-step weight of a logit, for `share` of `total` trials at probability p = 1 - q.
template <class V>
CUMIX_LANE V logit_weight(V share, V total, V p, V q) {
  return V(0.5) * total * p * q + V(0.25) * (share * q + (total - share) * p);
}

/// The M-step weight for a given information, raised where the row alone would ask for a step of over 2.
template <class V>
CUMIX_LANE V bounded_weight(V information, V score) {
  return max(information, V(0.5) * abs(score));
}

/// The M-step weight of a shape whose information is known only roughly, and fades towards a limit of the family: the
/// mean of that and of the squared score, which is tempered so that a poor fit still takes steps of about 1.
template <class V>
CUMIX_LANE V fading_weight(V information, V score) {
  return V(0.5) * information + abs(score) * (abs(score) * reciprocal(V(2) + abs(score)));
}

/// The score of a shape that nears a limit as it comes to dwarf the counts. There it is a difference of larger terms,
/// and their rounding error would promise a gain for ever.
template <class V>
CUMIX_LANE V fading_score(V score, V terms, V shape, V counts) {
  const V rounding = select(shape > V(1e4) * counts, V(is_single<V> ? 5e-7 : 1e-15) * abs(terms), V(0));
  return select(abs(score) < rounding, V(0), score);
}

}  // namespace cumix
