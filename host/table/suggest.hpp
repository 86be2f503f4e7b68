#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cumix {

/// The end of a message about an unknown name: "; did you mean 'x'?", or "" if no known name is close.
std::string did_you_mean(std::string_view word, std::span<const std::string> known);

}  // namespace cumix
