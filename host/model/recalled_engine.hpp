#pragma once

#include "host/model/checkpoint.hpp"
#include "kernels/engine.hpp"

namespace cumix {

/// The engine, with the sums of its passes kept in the checkpoint and taken from there. So are those of the engines
/// that are made from it.
std::unique_ptr<Engine> with_checkpoint(std::unique_ptr<Engine> engine, Checkpoint& checkpoint);

}  // namespace cumix
