#pragma once

#include <span>
#include <vector>

#include "kernels/training/request.hpp"

namespace cumix {

/// The parameters that training moves: theta, with each block of the quadratic penalty turned to its eigenvectors. The
/// penalty is then diagonal, so its implicit step is a division, and its stiff directions have step sizes of their own.
class Coordinates {
 public:
  /// Throws std::invalid_argument for a penalty that breaks its contract.
  explicit Coordinates(const TrainingRequest& request);

  /// A whole number of any engine's lanes.
  static int stride_for(int parameters);

  [[nodiscard]] int size() const { return to_theta.rows(); }

  /// The value of the LossPenalty. In theta's terms a stiff one would lose all its digits.
  [[nodiscard]] double penalty_at(std::span<const double> values) const;

  SparseMap to_theta;  ///< Orthogonal.
  SparseMap from_theta;
  SparseMap to_coefficients;

  // As in StepArrays.
  int stride = 0;
  std::vector<double> penalty;
  std::vector<int> group_starts{0};
  std::vector<int> members;
  std::vector<double> strengths;

 private:
  void add_groups(const LossPenalty& given, std::span<const int> block_of);
};

}  // namespace cumix
