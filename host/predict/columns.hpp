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
};

/// The columns that the words of `--what` stand for. Throws InputError for an unknown word.
std::vector<PredictedColumn> predicted_columns(const Structure& structure, std::span<const std::string> what);

}  // namespace cumix
