#pragma once

#include "cumix/frame.hpp"
#include "host/model/fitted.hpp"

namespace cumix {

/// With the coefficients' labels as its names and in its first column.
Frame covariance_table(const Fitted& fitted);

/// A row for each point of each partial effect, with a band of `quantile` standard errors.
Frame effects_table(const Fitted& fitted, double quantile);

}  // namespace cumix
