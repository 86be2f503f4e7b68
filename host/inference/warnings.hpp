#pragma once

#include <span>

#include "host/search/search.hpp"

namespace cumix {

/// What a reader should know of the design and of the maximum. Component k of the summary is `order[k]` of the search.
void add_warnings(const Problem& problem, const SearchResult& found, std::span<const int> order, Summary& summary);

}  // namespace cumix
