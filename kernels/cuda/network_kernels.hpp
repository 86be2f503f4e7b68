#pragma once

#include "kernels/cuda/tile.hpp"

// What stands between the matrix products of a network. Lines are counted from `scratch`, as a Layer has them, and the
// spare line before a layer's inputs holds 1 for its biases. All pointers are to device memory.

namespace cumix::cuda {

/// Copies the slots to the first layer's inputs.
void load_inputs(const Tile& tile, int scratch, const Layer& layer, const int* slots);

/// Activates the sums of a hidden layer where they are, among the inputs of the next, and writes its units' slopes.
void activate_layer(const Tile& tile, const NetworkStep& step, Activation activation, const Layer& layer,
                    const Layer& next);

/// Turns those slopes into deltas, given the derivatives by the next layer's inputs in their place.
void chain_layer(const Tile& tile, int scratch, const Layer& layer, const Layer& next);

/// Adds the last layer's units to their predictors, or backward copies those to it.
void exchange_outputs(const Tile& tile, const NetworkStep& step, const Layer& layer, const int* predictors);

}  // namespace cumix::cuda
