#pragma once

#include <cstddef>

// Far above real use; they make a mistake fail quickly. docs/formulas.md lists them.

namespace cumix::formula {

inline constexpr std::size_t max_formula_bytes = 1'000'000;
inline constexpr int max_nesting = 50;
inline constexpr std::size_t max_columns = 5000;
inline constexpr std::size_t max_levels = 1'000'000;
inline constexpr std::size_t max_smooth_axes = 4;
inline constexpr int max_grid_points = 2000;  ///< Of a kernel term.
inline constexpr int max_smooth_columns = 1000;
inline constexpr std::size_t max_layers = 32;
inline constexpr int max_units = 4096;
inline constexpr int max_poly_degree = 20;
inline constexpr std::size_t max_instructions = 10'000;  ///< In one column.

}  // namespace cumix::formula
