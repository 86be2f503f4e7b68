#pragma once

#include <string>

#include "host/model/fitted.hpp"

namespace cumix {

/// The summary as people read it in a terminal.
std::string summary_text(const Fitted& fitted);

std::string wald_text(const WaldTest& test);

}  // namespace cumix
