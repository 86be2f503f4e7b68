#pragma once

#include "kernels/families/family.hpp"

namespace cumix::testing {

/// A family's distribution function from Boost.Math, or from its definition in enough digits.
long double known_tail(const FamilyTraits& family, const Law& law, Side side, long double y);

}  // namespace cumix::testing
