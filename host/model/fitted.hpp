#pragma once

#include "cumix/description.hpp"
#include "cumix/summary.hpp"
#include "host/model/linalg.hpp"
#include "host/model/structure.hpp"

namespace cumix {

/// All that a model file holds.
struct Fitted {
  Description description;
  Structure structure;
  Vector coefficients;  ///< In the order of the structure's Layout, on the user's scale.
  Summary summary;
};

}  // namespace cumix
