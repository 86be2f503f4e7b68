#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/model/structure.hpp"

namespace cumix {

/// One column of predictions.
struct PredictedColumn {
  std::string name;
  Output output;
  bool of_group = false;  ///< It uses all the rows of the row's group.
};

/// The columns that the words of `--what` stand for. With several responses, a word such as `y.mean` picks one of them.
/// Throws InputError for an unknown word.
std::vector<PredictedColumn> predicted_columns(const Structure& structure, std::span<const std::string> what);

}  // namespace cumix
