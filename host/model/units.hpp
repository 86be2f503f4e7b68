#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <span>

#include "kernels/engine.hpp"
#include "kernels/unit_count.hpp"

// A unit is what is independent of the others, and so what subsamples, folds and the bootstrap draw: a group, or else a
// single row.

namespace cumix {

/// What a message calls the units.
inline const char* unit_noun(const Engine& engine) { return engine.group_starts().empty() ? "rows" : "groups"; }

/// A unit's first row. That of the unit after the last is the number of rows.
Row unit_start(const Engine& engine, Row unit);

/// How many copies of a unit its weight stands for. Each has an equal share of the weight.
inline double copies_of(double weight) { return std::max(1.0, std::round(weight)); }

/// Gives the rows of each unit the weight that `change` makes of theirs.
void weigh_units(const Engine& engine, std::span<double> weights,
                 const std::function<double(Row unit, double weight)>& change);

/// Engine::gather for whole units. `multipliers` is empty, or has an entry for each.
std::unique_ptr<Engine> gather_units(const Engine& engine, std::span<const Row> units,
                                     std::span<const double> multipliers);

}  // namespace cumix
