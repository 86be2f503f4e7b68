#pragma once

#include "cumix/extension.hpp"

// Families and a gate as users would write them. Each has a built-in twin to be compared with.

namespace cumix::testing {

/// Nothing but a density.
struct BareNormal {
  static constexpr const char* name = "bare_normal";
  static constexpr Parameter parameters[] = {{"mu"}, {"sigma", Link::log}};

  template <class V>
  static CUMIX_LANE V log_density(const V* y, const V* p) {
    return -0.5 * square((y[0] - p[0]) / p[1]) - log(p[1]) - half_log_two_pi;
  }
};

/// With all that is optional. Its gradient is right only if `slip` is 0.
template <int slip>
struct FullPoisson {
  static constexpr const char* name = "own_poisson";
  static constexpr Support support = Support::count;
  static constexpr Parameter parameters[] = {{"mu", Link::log}};
  static constexpr int statistic_count = 1;

  template <class V>
  static CUMIX_LANE V log_density(const V* y, const V* p) {
    return y[0] * log(p[0]) - p[0] - log_gamma(y[0] + 1);
  }

  template <class V>
  static CUMIX_LANE void gradient(const V* y, const V* p, V* out) {
    out[0] = y[0] / p[0] - V(1 + 0.001 * slip);
  }

  template <class V>
  static CUMIX_LANE void statistics(const V* y, const V* /*p*/, V* out) {
    out[0] = y[0];
  }

  template <class V>
  static CUMIX_LANE Moments<V> moments(const V* p) {
    return {p[0], p[0]};
  }

  template <class V>
  static CUMIX_LANE V log_prior(const V* p) {
    return 30 * log(p[0]) - 10 * p[0];
  }

  static void start(const double* mean, const double* /*variance*/, double* p) { p[0] = mean[0] + 0.1; }
  static void m_step(const double* statistics, double* p) { p[0] = statistics[0]; }
  static void draw(const double* p, RowDraws& uniform, double* y) { y[0] = draw_poisson(p[0], uniform); }
  static double divergence(const double* p, const double* q) { return p[0] * std::log(p[0] / q[0]) - p[0] + q[0]; }
  static double entropy(const double* p) { return 0.5 * std::log(2 * half_turn * p[0]) + 0.5; }
};

/// Von Mises-Fisher in three dimensions.
struct Fisher {
  static constexpr const char* name = "fisher";
  static constexpr int columns = 3;
  static constexpr Parameter parameters[] = {{"u"}, {"v"}, {"t"}, {"kappa", Link::log}};
  static constexpr Constraint manifold{Constraint::Kind::sphere, 0, 3};

  template <class V>
  static CUMIX_LANE V log_density(const V* y, const V* p) {
    const V cosine = (p[0] * y[0] + p[1] * y[1] + p[2] * y[2]) / sqrt(y[0] * y[0] + y[1] * y[1] + y[2] * y[2]);
    return p[3] * (cosine - 1) + log(p[3] / (1 - exp(-2 * p[3]))) - 2 * half_log_two_pi;
  }

  static void start(const double* mean, const double* /*variance*/, double* p) {
    p[0] = mean[0];
    p[1] = mean[1];
    p[2] = mean[2];
  }
};

/// A normal in the plane, with the entries of its covariance.
struct Plane {
  static constexpr const char* name = "plane";
  static constexpr int columns = 2;
  static constexpr Parameter parameters[] = {{"u"}, {"v"}, {"uu"}, {"uv"}, {"vv"}};
  static constexpr Constraint manifold{Constraint::Kind::positive_definite, 2, 2};

  template <class V>
  static CUMIX_LANE V log_density(const V* y, const V* p) {
    const V u = y[0] - p[0];
    const V v = y[1] - p[1];
    const V determinant = p[2] * p[4] - p[3] * p[3];
    return -0.5 * ((p[4] * u * u - 2 * p[3] * u * v + p[2] * v * v) / determinant + log(determinant)) -
           2 * half_log_two_pi;
  }
};

/// The softmax, with logits of twice the size.
struct Steeper {
  static constexpr const char* name = "steeper";

  template <class V, class Logits>
  static CUMIX_LANE V log_weight(int k, int /*components*/, Logits logits) {
    return 2 * logits[k];
  }
};

}  // namespace cumix::testing
