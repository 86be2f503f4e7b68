#pragma once

#include "kernels/cpu/tile.hpp"

namespace cumix::cpu {

/// Runs the step on rows `first` to `end` of one tile, whose row 0 is the engine's `origin`. `shift` is added to the
/// parts' data slots. Compiled once, for the baseline instruction set.
void run_distribution(const DistributionStep& step, Precision precision, const void* data, int shift, void* work,
                      Row origin, int first, int end, RandomKey key);

// One member of the family with that place in families::Every.

double log_density_at(int family, const Law& law, double y);
/// P(Y <= y). For counts, y is a whole number.
double probability_at(int family, const Law& law, double y);
double quantile_at(int family, const Law& law, double probability);
double draw_response(int family, const Law& law, RowDraws draws);

}  // namespace cumix::cpu
