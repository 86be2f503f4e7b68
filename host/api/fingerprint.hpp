#pragma once

#include "cumix/description.hpp"
#include "cumix/options.hpp"
#include "kernels/engine.hpp"
#include "kernels/rows/scan.hpp"

namespace cumix {

/// A hash of the version, the model, and the options that shape the way to its fit.
std::uint64_t fingerprint_of(const Description& description, const Options& options);

/// Folds in the rows that a recipe stores. `sums` is that of its columns, with their correlations.
std::uint64_t fingerprint_of(std::uint64_t so_far, const Scanner& scanner, const RowRecipe& recipe,
                             const ColumnSums& sums);

}  // namespace cumix
