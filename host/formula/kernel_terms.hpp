#pragma once

#include "host/formula/evaluator.hpp"

namespace cumix::formula {

/// A kernel term whose columns have no place in the design yet.
struct KernelBlock {
  PenalisedTerm term;
  IndexedBlock lower;
  IndexedBlock upper;
  PenalisedBlock stand_in;  ///< It has the term's name.
};

KernelBlock code_kernel(const Evaluator& evaluator, const Node& call);

/// Whether the expression gives a cell of a grid with so many points, whatever the data.
bool is_cell_expression(const Expression& level, std::size_t points);

}  // namespace cumix::formula
