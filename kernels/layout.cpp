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

void Layout::add_indexed(int level_slot, int value_slot, int levels, bool binned) {
  predictors.back().indexed.push_back({level_slot, value_slot, levels, coefficients, binned});
  coefficients += levels;
}

void Layout::add_network(Network network, std::span<const int> widths) {
  network.layers.clear();
  for (std::size_t depth = 0; depth <= widths.size(); ++depth) {
    const Layer layer{depth == 0 ? static_cast<int>(network.inputs.size()) : widths[depth - 1],
                      depth < widths.size() ? widths[depth] : static_cast<int>(network.predictors.size()), coefficients,
                      depth == 0 ? 0 : network.lines()};
    network.layers.push_back(layer);
    coefficients = layer.unit(layer.units);
  }
  for (const int predictor : network.predictors) {
    predictors[predictor].neural = true;
  }
  networks.push_back(std::move(network));
}

}  // namespace cumix
