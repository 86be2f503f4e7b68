#pragma once

#include "kernels/rows/sweeper.hpp"

// The host's Sweeper::extents and Sweeper::moments.

namespace cumix::strips {

Extents find_extents(const Selection& rows, std::span<const Expression> columns);
PowerSums sum_moments(const Selection& rows, std::span<const Expression> columns, std::span<const Shrinking> shrinkings,
                      bool crossed);

}  // namespace cumix::strips
