#pragma once

#include <string>
#include <vector>

#include "cumix/array.hpp"
#include "kernels/cuda/backend.hpp"

// The caller's arrays as the engines see them. `what` names one in messages, and the checks throw InputError.

namespace cumix {

inline Array readable(const OutputArray& array) {
  return {array.cells, array.type, array.rows, array.columns, array.row_stride, array.column_stride, array.gpu};
}

/// What can be checked without a GPU: the type, the sizes and the alignment.
void check_array(const std::string& what, const Array& array);
void check_shape(const std::string& what, const Array& array, Row rows, Row columns);
/// The sweeper's GPU must hold its first and last cells.
void check_reachable(const std::string& what, const Array& array, const cuda::DeviceSweeper& sweeper);

StridedColumn column_of(const Array& array, Row column);

/// Checks the array, and returns its columns.
std::vector<Target> targets_of(const std::string& what, const OutputArray& array, Row rows, Row columns);

/// "the host" or "cuda:0".
std::string place_of(const Array& array);

}  // namespace cumix
