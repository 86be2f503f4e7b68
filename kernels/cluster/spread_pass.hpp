#pragma once

#include "kernels/cluster/ranks.hpp"
#include "kernels/cluster/share.hpp"
#include "kernels/engine.hpp"

namespace cumix {

/// A pass on the rows of all ranks. `local` has this rank's share, and is null if that is empty. All three must outlive
/// it.
std::unique_ptr<Pass> make_spread_pass(Ranks& ranks, const Engine* local, const Share& share, PassPlan plan);

}  // namespace cumix
