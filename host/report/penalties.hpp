#pragma once

#include <string>

#include "host/model/fitted.hpp"

namespace cumix {

/// The tables of penalised terms and of large factors; empty if there are none.
std::string penalties_text(const Fitted& fitted);

/// One line for each point of each partial effect, with a band of `quantile` standard errors.
std::string effects_csv(const Fitted& fitted, double quantile);

}  // namespace cumix
