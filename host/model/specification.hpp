#pragma once

#include "cumix/description.hpp"
#include "host/formula/compile.hpp"
#include "host/model/structure.hpp"

namespace cumix {

/// A description, checked as far as is possible without data. The structure's design is still empty: it is what
/// compiling the request gives.
struct Specification {
  Structure structure;
  DesignRequest request;
};

/// Throws InputError unless a model can have so many.
void check_components(const Description& description, int components);

/// With so many components before the point masses, whatever the description's `k`. The request is the same for any
/// number, and a point mass keeps the logit that it has at `k`.
Specification specify(Description description, int components);

}  // namespace cumix
