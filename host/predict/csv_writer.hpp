#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

#include "cumix/predictions.hpp"
#include "kernels/portable.hpp"

namespace cumix {

struct CsvColumn {
  std::string_view name;
  std::span<const double> values;
  std::span<const std::string> levels;  ///< If there are any, the values index them.
};

/// Numbers read back exactly, and NaN is an empty cell. 0 threads stands for all cores.
void write_columns(std::span<const CsvColumn> columns, Row rows, std::ostream& out, int threads, bool header = true);

void write_predictions(const Predictions& predictions, std::ostream& out, int threads, bool header);

}  // namespace cumix
