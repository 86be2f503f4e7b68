#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "host/formula/compile.hpp"
#include "tests/refusal.hpp"

namespace cumix {

using Numbers = std::vector<double>;
using Words = std::vector<std::string>;

/// An expression's value in every kept row of a CompiledDesign or BoundRows.
template <class Rows>
Numbers values(const Rows& rows, const Expression& expression) {
  return Scanner(*rows.source, rows.keep, 1).spread(expression, rows.rows);
}

/// The names of one right-hand side's columns, joined by " | ".
inline std::string column_names(const Design& design, std::size_t terms = 0) {
  std::string names = design.terms[terms].intercept ? "1" : "0";
  for (const int column : design.terms[terms].columns) {
    names += " | " + design.columns[column].name;
  }
  return names;
}

inline auto near(const Numbers& expected, double tolerance = 1e-12) {
  return testing::Pointwise(testing::DoubleNear(tolerance), expected);
}

}  // namespace cumix
