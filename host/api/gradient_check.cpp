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
/// to that of the next longer step, and well above the rounding of the value.
Difference differentiate(const Objective& objective, std::vector<double> theta, std::size_t index, double noise) {
  const double centre = theta[index];
  Difference best;
  double longer = NAN;
  for (int power = 4; power >= -40; power -= 2) {
    const double step = (centre + std::ldexp(std::max(1.0, std::fabs(centre)), power)) - centre;
    theta[index] = centre + step;
    const double above = objective.value(theta);
    theta[index] = centre - step;
    const double own = (above - objective.value(theta)) / (2 * step);
    if (const double uncertainty = std::fabs(own - longer) / 8 + noise / step; uncertainty < best.uncertainty) {
      best = {own, uncertainty};
    }
    longer = own;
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
  const double noise = 1e-14 * (std::fabs(value) + static_cast<double>(objective.rows()));
  for (std::size_t index = 0; index < theta.size(); ++index) {
    const Difference difference = differentiate(objective, {theta.begin(), theta.end()}, index, noise);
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
