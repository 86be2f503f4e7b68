#pragma once

#include <optional>
#include <vector>

#include "host/formula/design.hpp"
#include "host/formula/evaluator.hpp"
#include "host/formula/expand.hpp"

// From terms to columns.

namespace cumix::formula {

struct TermColumn {
  DesignColumn column;
  bool shared = false;
};

/// The columns of every term, with R's treatment contrasts, order and names; the intercept is not among them.
std::vector<TermColumn> code_terms(const Evaluator& evaluator, const Expansion& expansion);

/// The sum of the offsets, if there are any.
std::optional<DesignColumn> code_offset(const Evaluator& evaluator, const Expansion& expansion);

ResponseColumns code_response(const Evaluator& evaluator, const Node& response);

}  // namespace cumix::formula
