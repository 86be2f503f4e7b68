#pragma once

#include "kernels/math/special.hpp"
#include "kernels/stages/mixing.hpp"

// A family is written for its own links. Any other link is a change of variable before it, and the chain rule after.

namespace cumix {

/// log P(Z > x) for x >= 0. With t = 2 / (2 + x / sqrt 2), what remains after log(t / 2) - x^2 / 2 is smooth on all of
/// 0 < t <= 1, and these are its Chebyshev coefficients, from the highest down.
template <class V>
CUMIX_LANE V log_normal_tail(V x) {
  constexpr double series[] = {
      -9.4574945732533647e-17, -1.5230282014370957e-15, 7.1060976135888545e-15,  3.8109052553966532e-16,
      -1.1270822361369361e-13, 3.1309213993431722e-13,  8.9448792730905082e-13,  -6.8860275264975314e-12,
      2.3940380830390924e-12,  9.6467911020155296e-11,  -2.273651222931836e-10,  -9.9136415649303307e-10,
      5.0593434955514693e-09,  6.5290544390988515e-09,  -8.5238095914926541e-08, 1.5626441722066142e-08,
      1.3036558355805232e-06,  -1.6242900046470256e-06, -2.0278578112534242e-05, 4.2523324806907769e-05,
      0.00036683949785276145,  -0.00094659534448203692, -0.0095615147868086323,  0.019476473204185836,
      0.64196979235649021,     -0.6513268598908547};
  const V t = V(2) * reciprocal(V(2) + x * V(0.70710678118654752));
  const V u = V(2) * t - V(1);
  V latest(0);
  V earlier(0);
  CUMIX_UNROLL
  for (const double coefficient : series) {
    const V next = V(2) * u * latest - earlier + V(coefficient);
    earlier = latest;
    latest = next;
  }
  return log(V(0.5) * t) - V(0.5) * x * x + (latest - u * earlier);
}

/// Whether LinkStage can stand in for the family's own link.
constexpr bool link_suits(Link link, Link own) {
  return link == Link::identity || link == Link::log || (own == Link::logit) == is_for_probabilities(link);
}

/// Replaces a predictor by its value under the family's own link, and writes the first two derivatives of that change.
/// A predictor outside the parameter's range gives NaN.
struct LinkStage {
  Link link = Link::identity;
  Link own = Link::identity;
  int eta = 0;
  int slope = 0;  ///< The second derivative goes to the next line.

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    const V x = work[eta];
    V value;
    V first;
    V second;
    if (own == Link::logit) {
      to_logit(x, value, first, second);
    } else if (link == Link::log) {
      value = first = second = exp(x);
    } else {
      // The parameter is x to this power.
      const V power(link == Link::identity ? 1 : link == Link::sqrt ? 2 : -1);
      const V inverse = reciprocal(x);
      const V natural = link == Link::sqrt ? x * x : inverse;
      value = own == Link::log ? power * log(x) : natural;
      first = power * inverse * (own == Link::log ? V(1) : natural);
      second = first * inverse * (own == Link::log ? V(-1) : power - V(1));
      if (own == Link::log || link == Link::sqrt) {
        value = select(x > V(0), value, V(NAN));
      }
    }
    work[eta] = value;
    work[slope] = first;
    work[slope + 1] = second;
  }

 private:
  /// With p = 1 - q, the logit's slope is p' / (p q), and its second derivative is slope (p'' / p' + slope (p - q)).
  template <class V>
  CUMIX_LANE void to_logit(V x, V& value, V& first, V& second) const {
    V log_p;
    V log_q;
    V bend;
    if (link == Link::probit) {
      const V smaller = log_normal_tail(abs(x));
      const V tail = exp(smaller);
      const V larger = log_near_one(V(1) - tail, -tail);
      log_p = select(x > V(0), larger, smaller);
      log_q = select(x > V(0), smaller, larger);
      first = exp(V(-0.5) * x * x - V(half_log_two_pi) - smaller - larger);
      bend = -x;
    } else if (link == Link::cloglog) {
      const V hazard = exp(x);
      const V p = -exponential(-hazard).minus_one;
      log_p = select(x < V(-40), x, log(p));
      log_q = -hazard;
      first = exp(x - log_p);
      bend = V(1) - hazard;
    } else {
      const V q = link == Link::log ? -exponential(x).minus_one : V(1) - x;
      log_p = link == Link::log ? x : select(x > V(0), log(x), V(NAN));
      log_q = select(q > V(0), log(q), V(NAN));
      first = reciprocal(link == Link::log ? q : x * q);
      bend = V(link == Link::log ? 1 : 0);
    }
    value = log_p - log_q;
    second = first * (bend + first * (exp(log_p) - exp(log_q)));
  }
};

/// Replaces logits by the logarithms of their probabilities. They stand in one run of lines, or in two.
struct SoftmaxStage {
  int first = 0;
  int count = 0;
  int second = 0;
  int more = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    V largest = work[first];
    for (int j = 1; j < count + more; ++j) {
      largest = max(largest, V(work[line(j)]));
    }
    V total(0);
    for (int j = 0; j < count + more; ++j) {
      total = total + exp(work[line(j)] - largest);
    }
    const V log_total = log(total);
    for (int j = 0; j < count + more; ++j) {
      work[line(j)] = (work[line(j)] - largest) - log_total;
    }
  }

 private:
  [[nodiscard]] CUMIX_LANE int line(int j) const { return j < count ? first + j : second + j - count; }
};

/// Turns what a factor wrote for one parameter, under its own link, into the same under the link of a LinkStage.
struct ChainStage {
  FactorWork kind = FactorWork::score;
  int parameter = 0;
  int parameters = 0;
  int score = 0;  ///< Lines.
  int extra = 0;
  int slope = 0;

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    const V first = work[slope];
    const V own_score = work[score];
    work[score] = own_score * first;
    if (kind == FactorWork::scoring) {
      work[extra + parameter] = work[extra + parameter] * first * first;
    }
    for (int other = 0; kind == FactorWork::second && other < parameters; ++other) {
      const int line = extra + triangle_index(parameter, other);
      work[line] = other == parameter ? work[line] * first * first + own_score * work[slope + 1] : work[line] * first;
    }
  }
};

}  // namespace cumix
