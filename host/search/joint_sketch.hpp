#pragma once

#include "host/search/sketch.hpp"

namespace cumix {

/// Follows the sketch of each response on its own, which `coefficients` hold. Adds what joins the columns of a vector,
/// and has a user's family choose its own start.
void sketch_jointly(const Sketcher& sketcher, const Sketch& sketch, std::span<const int> rows,
                    std::span<double> coefficients);

}  // namespace cumix
