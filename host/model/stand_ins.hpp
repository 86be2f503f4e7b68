#pragma once

#include "host/model/problem.hpp"

// Between a problem with kernel terms and its skeleton, which has a smooth in the place of each.

namespace cumix {

/// The theta of `whole` whose kernel terms follow those smooths.
Vector from_skeleton(const Problem& whole, const Problem& skeleton, const Vector& theta);

/// The theta of the skeleton whose smooths come closest to those kernel terms.
Vector to_skeleton(const Problem& whole, const Problem& skeleton, const Vector& theta);

/// Gives the other penalties the skeleton's strengths, and the kernel terms the degrees of freedom of its smooths.
void take_strengths(Problem& whole, const Problem& skeleton);

}  // namespace cumix
