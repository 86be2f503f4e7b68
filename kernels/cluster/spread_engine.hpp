#pragma once

#include "kernels/cluster/rank_sweeper.hpp"
#include "kernels/training/request.hpp"

namespace cumix {

/// Where a rank keeps its rows.
struct Home {
  std::string device;
  int threads = 1;
  std::function<std::unique_ptr<Engine>(const RowSource&, const RowRecipe&)> make_engine;
  /// All ranks call it at once. Null, or gives null, unless their devices can add up sums between them.
  std::function<std::shared_ptr<DeviceSummer>()> make_summer;
  /// With that: whether all of an engine's rows are on the device.
  std::function<bool(const Engine&)> is_resident;
};

/// An engine over the rows of all ranks, which each hold a share. Every rank makes the same calls, and gets the same
/// results. A small gather is copied whole to each rank, so that a search on it needs no messages.
std::unique_ptr<Engine> make_spread_engine(const RankSweeper& sweeper, const RowSource& source, const RowRecipe& recipe,
                                           Home home);

}  // namespace cumix
