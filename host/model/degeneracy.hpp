#pragma once

#include <string>

#include "host/model/recipe.hpp"

namespace cumix {

/// Looks for what keeps the structure's vectors from having any fit: too few distinct rows, or a column that others
/// determine. Throws InputError if that is certain. Tight clusters that lie far apart can look nearly the same, so
/// otherwise it returns the cause for a search that fails, or nothing.
std::string find_degeneracy(const Structure& structure, const Scaling& scaling, int components, const Scanner& scanner);

}  // namespace cumix
