#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/engine.hpp"

namespace cumix::testing {

/// An engine for the common suite to run on.
struct Backend {
  std::string name;  ///< Letters, digits and underscores.
  std::function<std::unique_ptr<Engine>(const RowSource&, const RowRecipe&, Precision)> make_engine;
  Row most_rows = 10'000;  ///< Larger sizes are left out, for back ends that are slow.
};

/// Each program that links the suite defines this. It may be empty.
std::vector<Backend> backends();

}  // namespace cumix::testing
