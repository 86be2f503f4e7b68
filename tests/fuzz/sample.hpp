#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "host/table/table.hpp"

namespace cumix::fuzz {

/// Columns of every kind that a formula can meet. The models in the corpus read columns of these names.
inline Table sample_table() {
  constexpr int rows = 40;
  Table table;
  const auto add = [&](const char* name, auto cell) {
    std::vector<decltype(cell(0))> cells(rows);
    for (int row = 0; row < rows; ++row) {
      cells[row] = cell(row);
    }
    table.add_column(name, cells);
  };
  add("y", [](int row) { return 2 + std::sin(row); });
  add("x", [](int row) { return 0.1 * (row + 1); });
  add("z", [](int row) { return std::cos(3 * row); });
  add("n", [](int row) { return 1.0 * (row % 5); });
  add("one", [](int /*row*/) { return 1.0; });
  add("gaps", [](int row) { return row % 7 == 0 ? NAN : 0.5 * row; });
  add("huge", [](int row) { return 1e307 * (row % 31 - 15); });
  add("g", [](int row) { return std::string(1, "abc"[row % 3]); });
  add("id", [](int row) { return "i" + std::to_string(row % 8); });
  add("flag", [](int row) { return std::string(row % 2 == 0 ? "TRUE" : "FALSE"); });
  return table;
}

}  // namespace cumix::fuzz
