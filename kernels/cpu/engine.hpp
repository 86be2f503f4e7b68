#pragma once

#include <memory>

#include "kernels/cpu/dispatch.hpp"
#include "kernels/engine.hpp"

namespace cumix::cpu {

struct Settings {
  Precision precision = Precision::float64;
  int threads = 1;
  InstructionSet instruction_set = best_instruction_set();
};

/// The source must be in host memory, and is not needed afterwards.
std::unique_ptr<Engine> make_engine(const RowSource& source, const RowRecipe& recipe, const Settings& settings);

}  // namespace cumix::cpu
