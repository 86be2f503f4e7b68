#pragma once

// Boost.Math does the work, in one translation unit, since it is slow to compile.

namespace cumix {

/// The z for which a standard normal lies between -z and z with this probability.
double central_normal_quantile(double probability);

double chi_squared_tail(double statistic, int df);

}  // namespace cumix
