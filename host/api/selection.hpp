#pragma once

#include <optional>

#include "host/api/found.hpp"
#include "host/inference/cross_validation.hpp"

// Choosing the number of components.

namespace cumix {

/// Without the cross-validation.
SelectionRow row_of(const Summary& summary);

/// Smaller is better.
double criterion_of(const SelectionRow& row, const std::string& criterion);

CrossValidation validate_afresh(const Found& found, const CrossValidation& smaller, const Options& options);

/// Fits each number of components, each also from splits of the one below, and keeps the best.
Found select(const Loaded& loaded, const Description& description, const Options& options,
             const std::optional<Fitted>& saved);

/// Competitive split-and-merge: from one component up to at most `most`, by the moves that improve the criterion.
Found select_by_moves(const Loaded& loaded, int most, const Options& options);

}  // namespace cumix
