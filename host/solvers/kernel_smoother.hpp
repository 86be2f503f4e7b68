#pragma once

#include <span>
#include <vector>

#include "host/formula/design.hpp"
#include "host/model/linalg.hpp"

namespace cumix {

/// Sums over the rows, by point of a kernel term's grid. A row has the M-step weight W, the working response z, and
/// shares v in the two points beside it.
struct Bins {
  explicit Bins(std::size_t points) : rows(points), weight(points), overlap(points), total(points) {}

  Vector rows;     ///< v times how much the row counts towards filling a window.
  Vector weight;   ///< W v
  Vector overlap;  ///< W v times the share in the next point.
  Vector total;    ///< W v z

  void add(double factor, const Bins& other);

  /// The sums of W v f, for the curve f that interpolates these values.
  [[nodiscard]] Vector totals_of(std::span<const double> values) const;

  /// The sum of W (z^2 - (z - f)^2) / 2: what the curve adds to the quadratic that stands for the log-likelihood.
  [[nodiscard]] double gain(std::span<const double> values) const;
};

/// A window at each point of a kernel term's grid, and the weighted least-squares fits within them.
class KernelSmoother {
 public:
  /// `size` is as in a Window. Each widens until it holds a few of these `rows`. A line through rows that lie to one
  /// side is flattened: if `wary`, unless it says as much about the point as a few rows on it would, and else as one.
  KernelSmoother(const PenalisedTerm& term, double size, std::span<const double> rows, bool wary);

  /// The estimates at the points.
  [[nodiscard]] Vector operator()(const Bins& bins) const;

  /// That of the matrix which maps the working responses to their fitted values.
  [[nodiscard]] double trace(const Bins& bins) const;

  /// The variances of the estimates less their mean with these weights, which add up to 1, if z has the variance 1 / W.
  [[nodiscard]] Vector variances(const Bins& bins, std::span<const double> centring) const;

 private:
  struct Reach {
    int first = 0;
    Vector weights;          ///< Of the points from `first` on; 1 at its own.
    double slope_share = 0;  ///< 1 for a local line, and 0 for a local constant.
  };

  /// The estimate at a point is the sum of kernel * (level + slope * offset) * total over the points that it reaches.
  struct Fit {
    double level = 0;
    double slope = 0;
    double estimate = 0;
  };

  [[nodiscard]] static Reach reach_of(const Window& window, int point, double bandwidth);
  [[nodiscard]] Fit fit_at(int point, const Bins& bins) const;
  [[nodiscard]] Vector equivalent_kernel(int point, const Bins& bins) const;

  std::vector<Reach> reaches_;
};

/// The sizes that cross-validation compares, from the largest down.
Vector candidate_sizes(const PenalisedTerm& term);

}  // namespace cumix
