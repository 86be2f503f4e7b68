#pragma once

#include <string>

namespace cumix::cli {

/// The built-in families by their responses, with their parameters and links, as lines of the help.
std::string family_help();

}  // namespace cumix::cli
