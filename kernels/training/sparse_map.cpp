#include "kernels/training/sparse_map.hpp"

#include <map>

namespace cumix {

void SparseMap::add_row(std::span<const SparseTerm> row, double constant) {
  terms.insert(terms.end(), row.begin(), row.end());
  starts.push_back(static_cast<int>(terms.size()));
  constants.push_back(constant);
}

std::vector<double> SparseMap::operator()(std::span<const double> x) const {
  std::vector<double> result(rows());
  for (int row = 0; row < rows(); ++row) {
    result[row] = view().row(row, x.data());
  }
  return result;
}

SparseMap SparseMap::transposed() const {
  std::vector<std::vector<SparseTerm>> by_column(columns);
  for (int row = 0; row < rows(); ++row) {
    for (const SparseTerm& term : terms_of(row)) {
      by_column[term.column].push_back({row, term.weight});
    }
  }
  SparseMap result{rows()};
  for (const std::vector<SparseTerm>& column : by_column) {
    result.add_row(column);
  }
  return result;
}

SparseMap SparseMap::after(const SparseMap& inner) const {
  SparseMap result{inner.columns};
  for (int row = 0; row < rows(); ++row) {
    std::map<int, double> weights;
    for (const SparseTerm& outer : terms_of(row)) {
      for (const SparseTerm& term : inner.terms_of(outer.column)) {
        weights[term.column] += outer.weight * term.weight;
      }
    }
    std::vector<SparseTerm> merged;
    merged.reserve(weights.size());
    for (const auto& [column, weight] : weights) {
      merged.push_back({column, weight});
    }
    result.add_row(merged, view().row(row, inner.constants.data()));
  }
  return result;
}

SparseMap selection(int columns, std::span<const int> picked) {
  SparseMap result{columns};
  for (const int column : picked) {
    const SparseTerm only{column, 1};
    result.add_row({&only, 1});
  }
  return result;
}

}  // namespace cumix
