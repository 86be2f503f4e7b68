#pragma once

#include <functional>
#include <span>

#include "host/model/recipe.hpp"

namespace cumix {

/// Writes outputs for all of an engine's rows, one after the other.
using OutputWriter = std::function<void(std::span<const Output> outputs, std::span<double> values)>;

/// As `write`, but the outputs may ask for draws of vectors and of users' families. Those are made here, from the
/// components that the engine draws and their parameters.
void write_with_draws(const Engine& engine, const Structure& structure, const ModelLayout& layout,
                      std::span<const double> coefficients, RandomKey key, std::span<const Output> outputs,
                      std::span<double> values, int threads, const OutputWriter& write);

}  // namespace cumix
