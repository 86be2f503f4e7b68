#pragma once

#include "cumix/options.hpp"
#include "host/model/fitted.hpp"
#include "host/search/search.hpp"

namespace cumix {

/// Numbers the components, and works out what the summary says of the maximum: criteria, sizes, standard errors and
/// warnings. Leaves the description, and what only the caller knows of the data, to be filled in.
Fitted conclude(Objective& data, const SearchResult& found, const Options& options);

}  // namespace cumix
