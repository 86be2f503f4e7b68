#pragma once

#include <string>
#include <string_view>

#include "cumix/figure.hpp"

namespace cumix {

/// As text of HTML or SVG, also within quotes.
std::string escaped(std::string_view text);

/// With its title and legend, but not its caption. It also stands alone as a file.
std::string figure_svg(const Figure& figure);

}  // namespace cumix
