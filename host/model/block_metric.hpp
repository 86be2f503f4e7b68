#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "host/model/problem.hpp"

namespace cumix {

/// A symmetric matrix over the free parameters that is zero outside a BlockPattern. A cluster with levels is an arrow:
/// dense among its other parameters and between those and the levels, and diagonal among the levels.
class BlockMatrix {
 public:
  /// Fills a zeroed symmetric block over the listed ones of a predictor's intercept and slopes.
  using Fill = std::function<void(int predictor, std::span<const int> entries, Matrix& block)>;

  /// The sum of the predictors' blocks, with nothing yet for the levels.
  BlockMatrix(const Problem& problem, std::shared_ptr<const BlockPattern> pattern, const Fill& fill);
  /// One block: the rows and columns of a whole matrix that are `free`.
  BlockMatrix(const Matrix& whole, const std::vector<bool>& free);

  /// That sum for one of the pattern's clusters.
  static Matrix of_cluster(const Problem& problem, const BlockPattern& pattern, const ParameterCluster& cluster,
                           const Fill& fill);

  /// Adds to one entry, unless it is outside the pattern. Its mirror image needs a call of its own.
  void add(int row, int column, double value);

  /// Adds weight(l) to the diagonal for each level l of an indexed term.
  void add_levels(const Problem& problem, const IndexedTerm& term, const std::function<double(int)>& weight);

  /// Adds factor * values[l] between an engine coefficient and each level, on both sides of the diagonal.
  void add_cross(const Problem& problem, int coefficient, const IndexedTerm& term, double factor,
                 std::span<const double> values);

 private:
  friend class BlockMetric;

  struct Block {
    Matrix dense;
    Vector diagonal;
    std::vector<Vector> cross;  ///< By row of `dense`, with an entry for each level, or none if all are zero.
  };

  std::shared_ptr<const BlockPattern> pattern_;
  std::vector<Block> blocks_;
};

/// A positive definite BlockMatrix, held as its Cholesky factor L, with the levels eliminated first. Parameters that
/// the pattern leaves out are held still: every result is zero there.
class BlockMetric {
 public:
  explicit BlockMetric(BlockMatrix matrix);

  /// The metric in which a step's length is the root mean square change of the predictors, each times the square root
  /// of its weight.
  static BlockMetric of_predictors(const Problem& problem, std::span<const double> weights);

  /// The one in which it is the length of the change in the engine's coefficients.
  static BlockMetric of_coefficients(const Problem& problem);

  /// Replaces a positive semi-definite matrix by its factor, with as small a ridge as it takes.
  static void factor(Matrix& matrix);

  void solve(std::span<double> x) const;     ///< x <- (L L')^-1 x
  void whiten(std::span<double> x) const;    ///< x <- L^-1 x, for a gradient.
  void unwhiten(std::span<double> x) const;  ///< x <- L'^-1 x, for a step.
  void whiten(Matrix& information) const;    ///< information <- L^-1 information L'^-1

  /// The entries of the inverse within each dense block and on the diagonal. It gives 0 for all others.
  [[nodiscard]] std::function<double(int row, int column)> inverse() const;

 private:
  template <class Solve>
  void each_cluster(std::span<double> x, Solve solve_cluster) const;

  BlockMatrix factor_;
};

}  // namespace cumix
