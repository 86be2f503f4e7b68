#pragma once

#include "kernels/families/family.hpp"
#include "kernels/math/special.hpp"

namespace cumix::families {

/// What families for successes out of a number of trials have in common. A row holds its successes, its failures, the
/// logit of their ratio (0 if either is), and the binomial log density at that logit.
struct Successes {
  static constexpr int data_count = 4;

  static CUMIX_LANE void observe(double y, double trials, double* data) {
    const double failures = trials - y;
    data[0] = y;
    data[1] = failures;
    data[2] = y > 0 && failures > 0 ? log(y / failures) : 0;
    data[3] = saturated_count(y) + saturated_count(failures) - saturated_count(trials);
  }

  static CUMIX_LANE double response(const double* data) { return data[0]; }
  static CUMIX_LANE double trials(const double* data) { return data[0] + data[1]; }

  static double link_response(const double* data) { return log((data[0] + 0.3) / (data[1] + 0.3)); }
};

}  // namespace cumix::families
