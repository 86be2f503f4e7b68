#include "host/model/block_pattern.hpp"

#include <numeric>
#include <utility>

namespace cumix {

BlockPattern::BlockPattern(std::vector<ParameterCluster> clusters, int parameters)
    : clusters_(std::move(clusters)), places_(parameters) {
  for (int c = 0; c < clusters_.size(); ++c) {
    for (const bool level : {false, true}) {
      int index = 0;
      for (const int parameter : level ? clusters_[c].levels : clusters_[c].parameters) {
        places_[parameter] = {c, index++, level};
      }
    }
  }
  for (int parameter = 0; parameter < parameters; ++parameter) {
    if (places_[parameter].cluster < 0) {
      left_out_.push_back(parameter);
    }
  }
}

BlockPattern BlockPattern::whole(int parameters) {
  ParameterCluster all{std::vector<int>(parameters)};
  std::iota(all.parameters.begin(), all.parameters.end(), 0);
  return {{all}, parameters};
}

BlockPattern BlockPattern::only(const std::vector<bool>& free) const {
  std::vector<ParameterCluster> clusters = clusters_;
  const auto held = [&](int parameter) { return !free[parameter]; };
  for (ParameterCluster& cluster : clusters) {
    std::erase_if(cluster.parameters, held);
    std::erase_if(cluster.levels, held);
  }
  return {std::move(clusters), static_cast<int>(places_.size())};
}

}  // namespace cumix
