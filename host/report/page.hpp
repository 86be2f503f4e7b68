#pragma once

#include <string>

#include "cumix/figure.hpp"
#include "host/model/fitted.hpp"

namespace cumix {

/// HTML with no script, which loads nothing.
std::string report_page(const Fitted& fitted, const Figures& figures);

}  // namespace cumix
