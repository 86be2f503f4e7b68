#pragma once

#include <string_view>

#include "kernels/cpu/tile.hpp"

namespace cumix::cpu {

/// Whether this build has code for the set and this processor runs it.
bool supported(InstructionSet set);
InstructionSet best_instruction_set();
std::string_view instruction_set_name(InstructionSet set);

/// For a supported set.
TileFunction tile_function(InstructionSet set, Precision precision);
FactorFunction builtin_factor_function(InstructionSet set, int builtin_index, Precision precision);

}  // namespace cumix::cpu
