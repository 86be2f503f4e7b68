#include "host/inference/distributions.hpp"

#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <numbers>

namespace cumix {

double central_normal_quantile(double probability) { return std::numbers::sqrt2 * boost::math::erf_inv(probability); }

double chi_squared_tail(double statistic, int df) {
  return statistic > 1e6 * df ? 0 : boost::math::gamma_q(0.5 * df, 0.5 * statistic);
}

}  // namespace cumix
