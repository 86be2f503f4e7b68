#pragma once

#include "host/api/found.hpp"

namespace cumix {

/// `find_maximum` for the default solver, with more to try where a mixture's scales have covariates. Such a scale can
/// shrink on any few rows, so many starts collapse. If few agree, a search with a weak ridge on the scales' slopes
/// supplies another start. If still none survives, the result keeps a ridge, or failing that has one scale for all
/// components, and warns of it.
Found find_with_restraint(const Loaded& loaded, int components, const Options& options);

}  // namespace cumix
