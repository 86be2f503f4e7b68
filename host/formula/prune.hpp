#pragma once

#include "host/formula/design.hpp"
#include "kernels/rows/scan.hpp"

namespace cumix::formula {

/// Takes out of each Terms the coefficients that neither the data nor a penalty determines, and then out of the design
/// and its sums the columns that nothing uses.
void prune(Design& design, ColumnSums& sums, const Scanner& scanner);

}  // namespace cumix::formula
