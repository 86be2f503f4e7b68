#pragma once

#include <string>

#include "host/model/fitted.hpp"

namespace cumix {

/// The tables of penalised terms and of large factors; empty if there are none.
std::string penalties_text(const Fitted& fitted);

}  // namespace cumix
