#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "cumix/objective.hpp"

namespace cumix {
namespace {

struct Difference {
  double value = NAN;
  double uncertainty = HUGE_VAL;
};

/// The right step depends on the coefficient's units. So of many, it takes the one whose difference is surest: closest
/// to that of the next longer step, and well above the rounding of the value. Steps end where the value bends, since
/// far off a component has no rows, and every difference is 0.
Difference differentiate(const Objective& objective, std::vector<double> theta, std::size_t index, double value) {
  const double noise = 1e-14 * (std::fabs(value) + static_cast<double>(objective.rows()));
  const double centre = theta[index];
  Difference best;
  Difference shorter;
  double bend = 0;
  for (int power = -46; power <= 4 && bend < 1e8 * noise; power += 2) {
    const double step = (centre + std::ldexp(std::max(1.0, std::fabs(centre)), power)) - centre;
    theta[index] = centre + step;
    const double above = objective.value(theta);
    theta[index] = centre - step;
    const double below = objective.value(theta);
    const double own = (above - below) / (2 * step);
    shorter.uncertainty += std::fabs(own - shorter.value) / 8;
    best = shorter.uncertainty < best.uncertainty ? shorter : best;
    shorter = {own, noise / step};
    bend = std::fabs(above + below - 2 * value);
  }
  return best;
}

}  // namespace

GradientCheck check_gradient(const Objective& objective, std::span<const double> theta) {
  GradientCheck check{std::vector<double>(theta.size())};
  const double value = objective.value_and_gradient(theta, check.gradient);
  if (!std::isfinite(value)) {
    throw InputError("the log-likelihood is not finite at this theta, so it has no gradient to check");
  }
  for (std::size_t index = 0; index < theta.size(); ++index) {
    const Difference difference = differentiate(objective, {theta.begin(), theta.end()}, index, value);
    check.differences.push_back(difference.value);
    const double gap = std::fabs(check.gradient[index] - difference.value) - 2 * difference.uncertainty;
    const double error = gap <= 0 ? 0 : gap / std::max(std::fabs(check.gradient[index]), std::fabs(difference.value));
    if (!(error <= check.error)) {
      check.worst = index;
      check.error = std::isnan(error) ? HUGE_VAL : error;
    }
  }
  return check;
}

}  // namespace cumix
