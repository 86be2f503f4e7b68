#pragma once

#include <span>
#include <vector>

#include "kernels/portable.hpp"

namespace cumix {

struct SparseTerm {
  int column = 0;
  double weight = 0;
};

/// A SparseMap in an engine's memory.
struct SparseView {
  int rows = 0;
  const int* starts = nullptr;
  const SparseTerm* terms = nullptr;
  const double* constants = nullptr;

  [[nodiscard]] CUMIX_LANE double row(int index, const double* x) const {
    double sum = constants[index];
    for (int at = starts[index]; at < starts[index + 1]; ++at) {
      sum += terms[at].weight * x[terms[at].column];
    }
    return sum;
  }
};

/// An affine map, row by row.
struct SparseMap {
  int columns = 0;
  std::vector<int> starts{0};  ///< Of each row in `terms`, and then the end of the last.
  std::vector<SparseTerm> terms;
  std::vector<double> constants;

  [[nodiscard]] int rows() const { return static_cast<int>(constants.size()); }
  [[nodiscard]] SparseView view() const { return {rows(), starts.data(), terms.data(), constants.data()}; }
  [[nodiscard]] std::span<const SparseTerm> terms_of(int row) const {
    return std::span(terms).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  void add_row(std::span<const SparseTerm> row, double constant = 0);

  [[nodiscard]] std::vector<double> operator()(std::span<const double> x) const;

  /// Without the constants.
  [[nodiscard]] SparseMap transposed() const;

  /// x -> this(inner(x))
  [[nodiscard]] SparseMap after(const SparseMap& inner) const;
};

/// The linear map whose row i is column picked[i].
SparseMap selection(int columns, std::span<const int> picked);

}  // namespace cumix
