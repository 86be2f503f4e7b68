#pragma once

#include <string>
#include <utility>
#include <vector>

#include "host/model/structure.hpp"

// Point masses and uniform components explain only some rows. Here is which, and the checks that every row has a
// component. Conditions are 1 where they hold and 0 elsewhere, and checks throw an InputError that names a row.

namespace cumix {

/// The rows that a point mass alone explains, and the others. Responses marked as `unread` count as equal to it.
Expression claimed_rows(const Structure& structure, const std::vector<bool>& unread = {});
Expression unclaimed_rows(const Structure& structure, const std::vector<bool>& unread = {});

/// The rows that the component can explain, as far as bounds and point masses decide that.
Expression possible_rows(const Structure& structure, int component);

/// The share of the kept rows that are at no point mass. Throws InputError if there are none.
double share_off_masses(const Structure& structure, const RowSource& source, const Expression& keep, int threads);

/// The lowest and highest value of each response.
using Ranges = std::vector<std::pair<double, double>>;

/// Empty unless some uniform component lacks bounds.
Ranges wanted_ranges(const Structure& structure, const Scanner& unclaimed);

/// Gives the uniform components that lack bounds those of the ranges. Throws InputError if that cannot be done, or if
/// two components are then the same.
void set_bounds(Structure& structure, const Ranges& ranges);

/// Some component must be able to explain each row, and if `grouped` all rows of each group.
void check_possible(const Structure& structure, const Table& table, const RowSource& source, const Expression& keep,
                    int threads, bool grouped);

/// A row's known component must be able to explain it. `known` reads the column `name`.
void check_known(const Structure& structure, const Expression& known, const std::string& name, const Scanner& scanner,
                 const Table& table);

/// A row must have enough trials to reach each point mass.
void check_trials(const Structure& structure, const Scanner& scanner, const Table& table);

}  // namespace cumix
