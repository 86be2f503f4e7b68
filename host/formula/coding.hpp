#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/formula/design.hpp"
#include "host/formula/evaluator.hpp"
#include "host/formula/expand.hpp"

// From terms to columns.

namespace cumix::formula {

/// Gives a column its index in the design.
using ColumnIndexer = std::function<int(DesignColumn)>;

/// The columns of every term, with R's treatment contrasts, order and names, and their penalties. Aliased ones are
/// still among them.
Terms code_terms(const Evaluator& evaluator, const Expansion& expansion, const ColumnIndexer& index_of);

/// The sum of the offsets, if there are any.
std::optional<DesignColumn> code_offset(const Evaluator& evaluator, const Expansion& expansion);

ResponseColumns code_response(const Evaluator& evaluator, const Node& response);

}  // namespace cumix::formula
