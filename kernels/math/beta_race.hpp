#pragma once

#include "kernels/math/incomplete.hpp"

namespace cumix {

struct BetaShapes {
  double a;
  double b;
};

/// The log of the chance that one beta variable is under (`lower`) or over another, where that is not close to 1.
/// `lead` is first.a second.b - first.b second.a, to full relative precision. One of the two has no shape under 1.
///
/// It is the integral over the logit of the narrower one's density times the other's tail. That is log-concave and
/// analytic, and peaks near the mean of the pooled shapes, so the trapezoid rule converges geometrically from there.
CUMIX_SCALAR double log_beta_race(BetaShapes first, BetaShapes second, double lead, Side side) {
  const bool first_narrower = 1 / first.a + 1 / first.b < 1 / second.a + 1 / second.b;
  const BetaShapes narrow = first_narrower ? first : second;
  const BetaShapes wide = first_narrower ? second : first;
  const Side wide_side = first_narrower ? opposite(side) : side;
  const double total = (first.a + first.b) + (second.a + second.b);
  const double p = (first.a + second.a) / total;
  const double q = (first.b + second.b) / total;
  const double shortfall = (first_narrower ? lead : -lead) / total;
  const double step = 0.7 / sqrt(total * p * q + 12);
  double reference = 0;
  double sum = 0;
  for (int direction = 1; direction >= -1; direction -= 2) {
    double term = 1;
    for (int node = direction > 0 ? 0 : -1; term > 1e-17 * sum && node * direction < 2000; node += direction) {
      const Exponential<double> odds = exponential(node * step);
      const double scale = 1 / (q + p * odds.value);
      const double x = p * odds.value * scale;
      const double y = q * scale;
      const double move = p * y * odds.minus_one;
      const double log_term =
          incomplete::log_beta_kernel(narrow.a, narrow.b, x, y, shortfall - (narrow.a + narrow.b) * move) +
          beta_tail(wide.a, wide.b, x, y, -shortfall - (wide.a + wide.b) * move).log_probability(wide_side);
      reference = node == 0 ? log_term : reference;
      term = node == 0 ? 1 : exp(log_term - reference);
      sum += term;
    }
  }
  return reference + log(sum * step);
}

}  // namespace cumix
