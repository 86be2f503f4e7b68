#pragma once

#include <set>

#include "kernels/rows/program.hpp"

namespace cumix {

/// Those that it reads, as indices of Design::variables.
inline std::set<int> variables_in(const Expression& expression) {
  std::set<int> variables;
  for (const Instruction& step : expression) {
    if (step.op == Op::variable) {
      variables.insert(step.index);
    }
  }
  return variables;
}

}  // namespace cumix
