#pragma once

#include <span>
#include <vector>

#include "host/model/parameters.hpp"

namespace cumix {

/// A positive definite matrix among the free parameters, with the means that it is the covariance of.
///
/// With the matrix as L L', a step is a symmetric B, which is L B L' in the matrix, and for each mean a vector a, which
/// is L a. A covariance of one constant mean is augmented: [[Sigma + mu mu', mu], [mu', 1]] is M M' for
/// M = [[L, mu], [0, 1]], and its step is [[B, a], [a', 0]]. A step A leads to M expm(A) M'. The corner is then put
/// back at 1, where the augmented likelihood is highest for any mean and covariance.
struct Cone {
  int order = 0;
  /// The parameters, as a lower triangle row by row: log scales and the atanh of correlations, unless it is `raw`.
  std::vector<int> entries;
  bool raw = false;  ///< They are the matrix's own entries.
  /// The parameters of each mean, or of each coefficient of one that has covariates.
  std::vector<std::vector<int>> means = {};
  bool augmented = false;
};

/// The space of theta: flat, but for positive definite matrices and unit vectors.
///
/// Solvers hold gradients and steps in a frame, which has a coordinate in the place of each parameter. Where the space
/// is flat that is the parameter's own, and a Cone's are B and a, scaled to be the same as those where there is no
/// correlation. The complete-data information of a cone is diagonal in its frame.
class Manifold {
 public:
  Manifold(const Structure& structure, const ModelLayout& layout, const ParameterMap& map);

  [[nodiscard]] bool flat() const { return cones_.empty() && spheres_.empty(); }
  [[nodiscard]] const std::vector<Cone>& cones() const { return cones_; }

  /// Each has one parameter more than it has dimensions.
  [[nodiscard]] const std::vector<std::vector<int>>& spheres() const { return spheres_; }

  /// Turns derivatives by the parameters into those by the frame's coordinates.
  void to_frame(const Vector& theta, std::span<double> gradient) const;

  /// The point at the end of `length` times the step.
  [[nodiscard]] Vector move(const Vector& theta, std::span<const double> step, double length = 1) const;

  [[nodiscard]] Vector move_along(const Vector& theta, int coordinate, double length) const {
    Vector step(theta.size());
    step[coordinate] = length;
    return move(theta, step);
  }

  /// Carries steps and gradients along a step from theta, in parallel.
  void transport(const Vector& theta, const Vector& step, std::span<Vector* const> steps,
                 std::span<Vector* const> gradients) const;

  /// For each coordinate, the size of a step of length 1.
  [[nodiscard]] Vector units(const Vector& theta) const;

  /// Takes any theta to a point nearby that is on the manifold.
  void settle(Vector& theta) const;

 private:
  std::vector<Cone> cones_;
  std::vector<std::vector<int>> spheres_;
};

/// The free parameters of a predictor, if all are its own and have no penalty; otherwise none.
std::vector<int> plain_parameters(const Structure& structure, const ModelLayout& layout, const ParameterMap& map,
                                  int predictor);

/// The M-step of a covariance and its means, which it writes into `next`. `step` is the gradient over the complete-data
/// information, `mass` that of its components, and `ridge` is added to its diagonal.
void maximise_cone(const Cone& cone, const Vector& theta, const Vector& gradient, const Vector& step, double mass,
                   std::span<const double> ridge, Vector& next);

}  // namespace cumix
