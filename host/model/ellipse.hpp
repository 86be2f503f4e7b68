#pragma once

#include <span>

#include "host/model/joint.hpp"
#include "host/model/linalg.hpp"

namespace cumix {

/// Sums over rows, real or imagined, of residuals r from an Ellipse's centre. A row has a weight w, and in a t also a
/// precision u.
struct Scatter {
  double mass = 0;       ///< sum w
  double precision = 0;  ///< sum w u
  Vector first;          ///< sum w u r
  Vector squares;        ///< sum w u r^2, if the ellipse is not correlated;
  Matrix products;       ///< or else sum w u r r'.
};

/// One component's covariance, Sigma = L L', from its log scales and the atanh of its correlations. If those are not
/// positive definite, every result is NaN.
class Ellipse {
 public:
  /// `coefficients` has all of the layout's.
  Ellipse(const ModelLayout& layout, Members members, std::span<const double> coefficients);

  const Members members;

  /// Entries of L and of its inverse, for column <= row.
  [[nodiscard]] double factor(int row, int column) const {
    return members.correlated ? factor_(row, column) : row == column ? scales_[row] : 0;
  }
  [[nodiscard]] double inverse(int row, int column) const {
    return members.correlated ? inverse_(row, column) : row == column ? 1 / scales_[row] : 0;
  }

  /// log |L|
  [[nodiscard]] double log_volume() const;

  void whiten(std::span<double> x) const;    ///< x <- L^-1 x
  void unwhiten(std::span<double> x) const;  ///< x <- L x
  void solve(std::span<double> x) const;     ///< x <- Sigma^-1 x

  /// Adds the derivatives of -mass log |L| - sum w u r' Sigma^-1 r / 2 by the coefficients, and their M-step weights by
  /// predictor. Those of the means are left out unless `with_means`. Returns the sum in that formula.
  ///
  /// A mean's weight is for its column given the earlier ones, which is the information in the frame of a Manifold.
  double add_derivatives(Scatter scatter, bool with_means, std::span<double> gradient, std::span<double> weights) const;

 private:
  const ModelLayout& layout_;
  Vector scales_;
  Matrix correlation_;
  Matrix factor_;
  Matrix inverse_;
};

/// log f of a t is this - log |L| - (df + d) log(1 + q / df) / 2, at the squared distance q.
struct StudentConstant {
  StudentConstant(int dimension, double df);

  double value;
  double slope;  ///< By log df.
};

/// From its logarithm. A t has long reached its limit where this ends.
double student_df(double log_df);

}  // namespace cumix
