#pragma once

#include <cumix/extension.hpp>

/// Azzalini's skew normal: 2 phi(z) Phi(alpha z) / sigma, with z = (y - xi) / sigma.
struct SkewNormal {
  static constexpr const char* name = "skew_normal";
  static constexpr cumix::Parameter parameters[] = {{"xi"}, {"sigma", cumix::Link::log}, {"alpha"}};

  template <class V>
  static CUMIX_LANE V log_density(const V* y, const V* p) {
    using namespace cumix;
    const V z = (y[0] - p[0]) / p[1];
    return log_normal_cdf(p[2] * z) - 0.5 * z * z - log(p[1]) + (log_of_two - half_log_two_pi);
  }

  // The rest is optional.

  /// The likelihood is flat in alpha at 0, so a start stays away from there.
  static void start(const double* mean, const double* variance, double* p) {
    p[1] = 1.2 * std::sqrt(variance[0]);
    p[0] = mean[0] - 0.56 * p[1];
    p[2] = 1;
  }

  template <class V>
  static CUMIX_LANE cumix::Moments<V> moments(const V* p) {
    using namespace cumix;
    const V shift = p[1] * p[2] * sqrt(2 / (half_turn * (1 + p[2] * p[2])));
    return {p[0] + shift, p[1] * p[1] - shift * shift};
  }

  static void draw(const double* p, cumix::RowDraws& uniform, double* y) {
    const double z = cumix::draw_normal(uniform);
    y[0] = p[0] + p[1] * (cumix::draw_normal(uniform) < p[2] * z ? z : -z);
  }
};

/// Stick breaking: from the last component down, each takes the share logistic(logit) of what is left.
struct StickBreaking {
  static constexpr const char* name = "stick_breaking";

  template <class V, class Logits>
  static CUMIX_LANE V log_weight(int k, int components, Logits logits) {
    V sum = k > 0 ? cumix::split_by_logit(logits[k]).log_p : V(0);
    for (int later = k + 1; later < components; ++later) {
      sum = sum + cumix::split_by_logit(logits[later]).log_q;
    }
    return sum;
  }
};
