#include "kernels/layout.hpp"

#include <algorithm>

namespace cumix {

int Layout::add_predictor(const std::vector<int>& columns) {
  const auto same = [&](const ColumnBlock& block) { return block.columns == columns; };
  const auto block = static_cast<int>(std::find_if(blocks.begin(), blocks.end(), same) - blocks.begin());
  if (block == blocks.size()) {
    blocks.push_back({columns});
  }
  predictors.push_back({block, coefficients});
  coefficients += 1 + static_cast<int>(columns.size());
  return static_cast<int>(predictors.size()) - 1;
}

void Layout::add_indexed(int level_slot, int value_slot, int levels) {
  predictors.back().indexed.push_back({level_slot, value_slot, levels, coefficients});
  coefficients += levels;
}

}  // namespace cumix
