#pragma once

#include <memory>
#include <span>

#include "host/model/recipe.hpp"

// Passes in terms of a model's own predictors, whether or not it has joints. The layout and the engine must outlive
// them.

namespace cumix {

/// `epsilon` is the rounding error of the engine's arithmetic.
std::unique_ptr<Pass> prepare_sums(const Engine& engine, const ModelLayout& layout, SumRequest request, double epsilon);

std::unique_ptr<Pass> prepare_outputs(const Engine& engine, const ModelLayout& layout, std::span<const Output> outputs);

/// As plan_slopes.
std::unique_ptr<Pass> prepare_slopes(const Engine& engine, const ModelLayout& layout, std::span<const int> responses,
                                     std::span<const double> scales);

}  // namespace cumix
