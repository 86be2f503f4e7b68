#include "host/api/arrays.hpp"

#include <fmt/format.h>

#include <cstdint>

#include "cumix/error.hpp"

namespace cumix {

void check_array(const std::string& what, const Array& array) {
  if (array.type > CellType::uint8 || array.rows < 0 || array.columns < 0 || array.gpu < Array::host) {
    throw InputError(what + " has an unknown type of cell, or a negative size or GPU");
  }
  if (array.cells == nullptr && array.rows > 0 && array.columns > 0) {
    throw InputError(what + " has a null pointer for its cells");
  }
  if (reinterpret_cast<std::uintptr_t>(array.cells) % cell_bytes(array.type) != 0) {
    throw InputError(what + " is not aligned for its type of cell");
  }
}

void check_shape(const std::string& what, const Array& array, Row rows, Row columns) {
  check_array(what, array);
  if (array.rows != rows || array.columns != columns) {
    throw InputError(fmt::format("{} is {} x {}, but must be {} x {}", what, array.rows, array.columns, rows, columns));
  }
}

void check_reachable(const std::string& what, const Array& array, const cuda::DeviceSweeper& sweeper) {
  if (array.rows > 0 && array.columns > 0 &&
      !(sweeper.reaches(array.cells) &&
        sweeper.reaches(column_of(array, array.columns - 1).from(array.rows - 1).cells))) {
    throw InputError(fmt::format("{} is not in the memory of cuda:{}", what, sweeper.gpu()));
  }
}

StridedColumn column_of(const Array& array, Row column) {
  return {StridedColumn{array.cells, array.column_stride, array.type}.from(column).cells, array.row_stride, array.type};
}

std::vector<Target> targets_of(const std::string& what, const OutputArray& array, Row rows, Row columns) {
  check_shape(what, readable(array), rows, columns);
  if (array.type != CellType::float64 && array.type != CellType::float32) {
    throw InputError(what + " must be of floats or doubles");
  }
  if ((rows > 1 && array.row_stride == 0) || (rows > 0 && columns > 1 && array.column_stride == 0)) {
    throw InputError(what + " has a stride of 0, so its cells overlap");
  }
  std::vector<Target> targets(columns);
  for (Row j = 0; j < columns; ++j) {
    targets[j] = {const_cast<void*>(column_of(readable(array), j).cells), array.row_stride, array.type};
  }
  return targets;
}

std::string place_of(const Array& array) {
  return array.gpu == Array::host ? "the host" : fmt::format("cuda:{}", array.gpu);
}

}  // namespace cumix
