#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/training/sparse_map.hpp"

namespace cumix::cpu {

/// A SparseMap for the loop over steps. Most rows of a parameter map only copy, and runs of those move as a whole.
class CopyingMap {
 public:
  explicit CopyingMap(SparseMap map) : map_(std::move(map)) {
    for (int row = 0; row < map_.rows(); ++row) {
      const std::span<const SparseTerm> terms = map_.terms_of(row);
      if (terms.size() != 1 || terms[0].weight != 1 || map_.constants[row] != 0) {
        other_rows_.push_back(row);
      } else if (!runs_.empty() && runs_.back().row + runs_.back().length == row &&
                 runs_.back().column + runs_.back().length == terms[0].column) {
        ++runs_.back().length;
      } else {
        runs_.push_back({row, terms[0].column, 1});
      }
    }
  }

  void apply(const double* x, double* result) const {
    for (const Run& run : runs_) {
      std::copy_n(x + run.column, run.length, result + run.row);
    }
    const SparseView view = map_.view();
    for (const int row : other_rows_) {
      result[row] = view.row(row, x);
    }
  }

 private:
  struct Run {
    int row;
    int column;
    int length;
  };

  SparseMap map_;
  std::vector<Run> runs_;
  std::vector<int> other_rows_;
};

}  // namespace cumix::cpu
