#pragma once

#include <cstdint>

#include "cumix/frame.hpp"
#include "host/predict/new_rows.hpp"

namespace cumix {

/// What `divergences` reads of a table.
ReadOptions divergence_options(const Structure& structure);

/// As Model::divergences.
Frame divergences(const Fitted& fitted, const Table* covariates, std::uint64_t seed, const Hardware& hardware);

}  // namespace cumix
