#pragma once

#include "kernels/families/beta.hpp"
#include "kernels/families/binomial.hpp"
#include "kernels/math/beta_race.hpp"

namespace cumix::families {

/// A binomial count whose probability has a beta distribution with mean p = 1 - q and shapes a = p phi, b = q phi.
/// After y successes and m failures in n trials, that mean is p' = (y + a) / (n + phi). With the gamma remainder R,
///
///     log f = saturated - R(n + phi) + R(phi) + [R(y + a) - R(a) + a log(p' / p) + y log(p' n / y)] + [the same for
///     m],
///
/// which passes smoothly into the binomial density as phi grows.
struct BetaBinomial : Successes {
  static constexpr FamilyTraits traits{.name = "beta_binomial",
                                       .support = Support::successes,
                                       .parameter_count = 2,
                                       .parameters = {{"p", Link::logit}, {"phi", Link::log}},
                                       .data_count = data_count};

  template <class V>
  static CUMIX_LANE Gamma::Shape<V> prepare(const V* eta, V /*smoothing*/) {
    const V phi = exp(short_of_overflow(eta[1]));
    return {phi, gamma_remainder(phi)};
  }

  template <class V>
  static CUMIX_LANE Density<V, 2> density(const V* data, V logit, const Gamma::Shape<V>& shape) {
    const V phi = shape.shape;
    const V trials = data[0] + data[1];
    const Chances<V> split = split_by_logit(logit);
    const V prior[2] = {split.p, split.q};
    const V inverse_total = reciprocal(trials + phi);
    const GammaRemainder<V> of_total = gamma_remainder(trials + phi);
    V log_density = data[3] - (of_total.value - shape.remainder.value);
    V shape_score[2];  // By log a and log b, but for a term in proportion to each, which cancels from both scores.
    CUMIX_UNROLL
    for (int side = 0; side < 2; ++side) {
      const V count = data[side];
      const V own = prior[side] * phi;
      const V posterior = (count + own) * inverse_total;
      const V move = (count * prior[1 - side] - data[1 - side] * prior[side]) * inverse_total;
      const V inverse_prior = reciprocal(prior[side]);
      const V inverse_count = reciprocal(max(count, V(1)));
      const V prior_term = own * log_near_one(posterior * inverse_prior, move * inverse_prior);
      const V count_term = count * log_near_one(posterior * trials * inverse_count, -phi * move * inverse_count);
      const GammaRemainder<V> before = gamma_remainder(own);
      const GammaRemainder<V> after = gamma_remainder(count + own);
      log_density = log_density + (after.value - before.value) + (prior_term + select(count > V(0), count_term, V(0)));
      shape_score[side] = own * (after.slope - before.slope) + prior_term;
    }
    const V score = split.q * shape_score[0] - split.p * shape_score[1];
    // One trial says nothing of phi, and rounding must not either.
    const V phi_score =
        select(trials > V(1),
               fading_score(shape_score[0] + shape_score[1] - phi * (of_total.slope - shape.remainder.slope),
                            shape_score[0], phi, trials),
               V(0));
    // The information has no closed form. For the logit, that of the mean and variance stands in. For log phi it nears
    // n (n - 1) / 2 (n + phi)^2 for large phi, and falls with phi below 1.
    const V information = trials * split.p * split.q * ((phi + V(1)) * inverse_total);
    const V dispersed = max(trials - V(1), V(0)) * inverse_total * (trials * inverse_total);
    return {log_density,
            {score, phi_score},
            {bounded_weight(information, score),
             fading_weight(V(0.5) * dispersed * (phi * reciprocal(phi + V(1))), phi_score)}};
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* data, const V* parameter) {
    const Moments<V> binomial = Binomial::moments(data, parameter);
    return {binomial.mean, binomial.variance * (V(1) + (data[0] + data[1] - V(1)) / (parameter[1] + V(1)))};
  }

  /// As if all of the scatter were the probability's. Starts stay clear of the binomial limit.
  static Start start(double centre, double variance) { return Beta::start(centre, variance + 0.01); }

  /// The masses on one side of y, added outwards by their ratios.
  static CUMIX_SCALAR Tail summed_tail(Law law, double y, Side side) {
    const bool lower = side == Side::lower;
    double data[data_count];
    observe(lower ? y : y + 1, law.trials, data);
    const double p = law.parameter[0];
    const double eta[2] = {log(p / (1 - p)), log(law.parameter[1])};
    const auto [a, b] = Beta::Shapes(law);
    double term = 1;
    double sum = 1;
    for (int left = static_cast<int>(lower ? data[0] : data[1]); left > 0 && term > 0; --left) {
      const double other = law.trials - left;
      term *= left * (other + (lower ? b : a)) / ((other + 1) * ((left - 1) + (lower ? a : b)));
      sum += term;
    }
    return {side, 1, density(data, eta[0], prepare(eta, 0.0)).log_density + log(sum)};
  }

  /// The count is at most y if the probability is under the (y + 1)th of n uniform draws, which has a beta distribution
  /// too. With many trials, that is faster than the sum. Either method must be given the smaller tail.
  static CUMIX_LANE Tail tail(const Law& law, double y) {
    if (y >= law.trials) {
      return {Side::upper};
    }
    const auto [a, b] = Beta::Shapes(law);
    Tail result{y + 0.5 < law.trials * law.parameter[0] ? Side::lower : Side::upper};
    for (int turn = 0; turn < 2; ++turn) {
      const Side side = turn == 0 ? result.side : opposite(result.side);
      if (law.trials <= 2000) {
        result = summed_tail(law, y, side);
      } else {
        const double lead = law.parameter[1] * std::fma(law.trials + 1, law.parameter[0], -(y + 1));
        result = {side, 1, log_beta_race({a, b}, {y + 1, law.trials - y}, lead, side)};
      }
      if (result.exponent < -0.1) {
        break;
      }
    }
    return result;
  }

  /// The masses rise up to (n + 1) (a - 1) / (a + b - 2). If both shapes are under 1, this is the higher end.
  static CUMIX_LANE double mode(const Law& law) {
    return std::fmin(std::floor((law.trials + 1) * Beta::mode(law)), law.trials);
  }

  static CUMIX_LANE double other_mode(const Law& law) {
    const auto [a, b] = Beta::Shapes(law);
    return a < 1 && b < 1 ? law.trials - mode(law) : mode(law);
  }

  template <class Uniform>
  static CUMIX_LANE double draw(const Law& law, Uniform& uniform) {
    const auto [a, b] = Beta::Shapes(law);
    return Binomial::draw({{split_by_logit(draw_beta_logit(a, b, uniform)).p}, law.trials}, uniform);
  }
};

}  // namespace cumix::families
