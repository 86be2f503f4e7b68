#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/model/recipe.hpp"

// The coefficients of networks, in arrays that have an entry for each of a layout's.

namespace cumix {

/// Random ones that keep the size of standardised inputs from layer to layer, with outputs near zero.
void draw_weights(const Layout& layout, RandomKey key, std::span<double> coefficients);

/// These two go between layouts of one design, and leave out a network that either lacks.
void copy_hidden_layers(const ModelLayout& from, std::span<const double> theirs, const ModelLayout& to,
                        std::span<double> ours);
/// Adds a multiple of the last layers' weights for one predictor to those for another.
void add_outputs(const ModelLayout& from, int their_predictor, std::span<const double> theirs, double factor,
                 const ModelLayout& to, int our_predictor, std::span<double> ours);

/// As `body[2]:5:3`, for input 3 of unit 5 in layer 2. Each counts from 1, and input 0 is the bias.
std::string weight_name(const Structure& structure, const ModelLayout& layout, int coefficient);

}  // namespace cumix
