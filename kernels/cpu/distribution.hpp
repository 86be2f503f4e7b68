#pragma once

#include "kernels/cpu/tile.hpp"

namespace cumix::cpu {

/// Runs the step on rows `first` to `end` of one tile, whose row 0 is the engine's `origin`. `shift` is added to the
/// parts' data slots. Compiled once, for the baseline instruction set.
void run_distribution(const DistributionStep& step, Precision precision, const void* data, int shift, void* work,
                      Row origin, int first, int end, RandomKey key);

}  // namespace cumix::cpu
