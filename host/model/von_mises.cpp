#include "host/model/von_mises.hpp"

#include <algorithm>
#include <cmath>

#include "host/model/linalg.hpp"
#include "kernels/math/samplers.hpp"

namespace cumix {
namespace {

/// log(I_order(x) e^-x / x^order), by Debye's expansion. From order 100 on it is good to 1e-12 for every x.
double log_scaled_bessel(double order, double x) {
  const double root = std::hypot(order, x);
  const double s = (order / root) * (order / root);
  const double terms[] = {(3 - 5 * s) / 24, (81 + s * (-462 + 385 * s)) / 1152,
                          (30375 + s * (-369603 + s * (765765 - 425425 * s))) / 414720,
                          (4465125 + s * (-94121676 + s * (349922430 + s * (-446185740 + 185910725 * s)))) / 39813120};
  const double series = (terms[0] + (terms[1] + (terms[2] + terms[3] / root) / root) / root) / root;
  return order * order / (root + x) - order * std::log(order + root) - half_log_two_pi - 0.5 * std::log(root) +
         std::log1p(series);
}

}  // namespace

// C = kappa^v / ((2 pi)^(d/2) I_v(kappa)), with v = d/2 - 1. The ratios r_v = I_(v+1) / (kappa I_v) come down from a
// high order, which is their stable direction: 1 / r_(v-1) = 2 v + kappa^2 r_v.
VonMises::VonMises(int dimension, double kappa) : dimension(dimension), kappa(kappa) {
  const int steps = std::max(0, 101 - dimension / 2);
  const double order = 0.5 * dimension - 1 + steps;
  double log_bessel = log_scaled_bessel(order, kappa);
  double ratio = std::exp(log_scaled_bessel(order + 1, kappa) - log_bessel);
  for (int step = 0; step < steps; ++step) {
    ratio = 1 / (2 * (order - step) + kappa * (kappa * ratio));
    log_bessel -= std::log(ratio);
  }
  log_peak = -dimension * half_log_two_pi - log_bessel;
  length = kappa * ratio;
}

// The first guess is that of Banerjee, Dhillon, Ghosh and Sra (2005). It is within a few percent, and so is its slope,
// so correcting it by its own error converges quickly.
double VonMises::concentration(int dimension, double length) {
  const auto guess = [&](double r) { return r * (dimension - r * r) / (1 - r * r); };
  double kappa = guess(length);
  for (int round = 0; round < 12 && kappa < 1e9; ++round) {
    const double correction = guess(length) / guess(VonMises(dimension, kappa).length);
    kappa *= correction;
    if (std::fabs(correction - 1) < 1e-12) {
      break;
    }
  }
  return kappa;
}

// The cosine comes from the rejection method of Wood (1994), here in terms of its distance from 1.
void VonMises::draw(std::span<const double> direction, RowDraws& uniform, std::span<double> y) const {
  const double rest = dimension - 1;
  const double b = rest / (2 * kappa + std::hypot(2 * kappa, rest));
  const double gap_at_peak = 2 * b / (1 + b);
  double gap = 0;
  for (bool accepted = false; !accepted;) {
    gap = 2 * b / (b + std::exp(draw_beta_logit(rest / 2, rest / 2, uniform)));
    const double ratio = (gap + gap_at_peak - gap * gap_at_peak) / (gap_at_peak * (2 - gap_at_peak));
    accepted = !(kappa * (gap_at_peak - gap) + rest * std::log(ratio) < std::log(uniform()));
  }
  std::ranges::generate(y, [&] { return draw_normal(uniform); });
  add_scaled(y, -dot(y, direction), direction);
  scale(y, std::sqrt(gap * (2 - gap)) / norm(y));
  add_scaled(y, 1 - gap, direction);
}

}  // namespace cumix
