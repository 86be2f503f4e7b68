#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/rows/source.hpp"

namespace cumix {

/// A column of floats or doubles in the caller's memory.
struct Target {
  void* cells = nullptr;
  std::ptrdiff_t stride = 1;  ///< In cells.
  CellType type = CellType::float64;
  double shift = -0.0;  ///< Added to each value. This default changes none.

  CUMIX_LANE void put(Row row, double value) const {
    if (type == CellType::float32) {
      static_cast<float*>(cells)[row * stride] = static_cast<float>(value + shift);
    } else {
      static_cast<double*>(cells)[row * stride] = value + shift;
    }
  }
};

/// Where the outputs of a pass go.
struct Delivery {
  std::vector<Target> targets;  ///< One for each output.
  bool on_device = false;
  Row rows = 0;                 ///< The engine's.
  std::span<const Row> places;  ///< On the host: for each of those, its row in the targets. If empty, its own.
  int threads = 1;
  std::function<void(Row done)> before_piece;  ///< For targets on the host; or null.
};

}  // namespace cumix
