#pragma once

#include <span>
#include <vector>

#include "host/search/sample.hpp"

namespace cumix {

/// Weighted least squares on some rows of a sample, with the columns and the quadratic penalties of one predictor.
class Regression {
 public:
  /// `weights` has an entry for each of the rows. The slopes also have a ridge that is worth so many rows.
  Regression(const Sample& sample, int predictor, std::span<const int> rows, Vector weights, double ridge);

  /// The place of a design column among the predictor's coefficients.
  [[nodiscard]] int entry_of(int column) const;

  /// A lasso's columns take part only from then on.
  void admit(std::span<const int> columns);

  /// Moves the coefficients by the fit to their residuals, which have about this variance.
  void move(std::span<double> coefficients, std::span<const double> residuals, double variance) const;

 private:
  void add_penalties(std::span<const double> coefficients, double variance, Matrix& normal, Vector& change) const;

  const Sample& sample_;
  const Problem& problem_;
  int predictor_;
  std::span<const int> rows_;
  Vector weights_;
  double mean_weight_;
  double ridge_;
  std::vector<int> entries_;  ///< The coefficients that move.
};

}  // namespace cumix
