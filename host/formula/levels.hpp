#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/formula/evaluator.hpp"

// Factors whose levels are too many for a column each, and random effects.

namespace cumix::formula {

/// The code of a level, or -1 for one that the fit did not see, whose code is larger than all others.
Expression level_expression(const Expression& code, std::size_t levels);

/// Whether the factor has many levels, and its values count them from 0.
bool suits_indexing(const Evaluator& evaluator, const Value& factor);

/// A coefficient for each level. With `contrasts` the first is held at zero.
IndexedBlock code_large_factor(const Evaluator& evaluator, const Node& node, const Value& factor, bool contrasts);

/// `ri(g)` or `ri(g, by = x)`.
PenalisedBlock code_random(const Evaluator& evaluator, const Node& call);

/// Takes from the correlations of `columns` what their means by level explain. `sums` is of just those columns.
void remove_level_means(const Scanner& scanner, const Design& design, const IndexedFactor& factor,
                        std::span<const int> columns, ColumnSums& sums);

/// Levels of two factors that meet in rows form connected sets, and in each set one effect can be moved from one factor
/// to the other. So a level of `later` is held at zero in each. Returns how many more are held than before.
int hold_confounded_levels(const Scanner& scanner, const Design& design, const IndexedFactor& earlier,
                           IndexedFactor& later);

}  // namespace cumix::formula
