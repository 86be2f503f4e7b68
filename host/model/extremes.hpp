#pragma once

#include <optional>
#include <string>

#include "host/model/structure.hpp"

// Values that are too far out, or too close together, for a fit to be trusted.

namespace cumix {

/// The value of a response or a covariate that is furthest from the others.
struct Outlier {
  std::string place;  ///< As in `visits.csv line 237`.
  std::string name;
  double value = 0;
  double low = 0;  ///< Nine in ten rows are from here to `high`.
  double high = 0;
  double gap = 0;     ///< It and up to nine other values are so many times further from the centre than all the rest.
  int response = -1;  ///< If it is one.

  /// Where it is and what would help, as a clause.
  [[nodiscard]] std::string account(const Structure& structure) const;
};

/// None unless one or a few rows hold most of a column's variance. `sums` are of the design's columns.
std::optional<Outlier> find_outlier(const Structure& structure, const ColumnSums& sums, const Scanner& scanner,
                                    const Table& table);

/// Throws NoFitError if the outlier leaves the arithmetic too few digits for the other rows.
void refuse_if_crushing(const Outlier& outlier, const Structure& structure, Precision precision);

struct Scaling;

/// Throws NoFitError if single precision cannot hold a response.
void check_single_precision(const Structure& structure, const Scaling& scaling, const Scanner& scanner,
                            const Table& table);

}  // namespace cumix
