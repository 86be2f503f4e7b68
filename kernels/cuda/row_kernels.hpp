#pragma once

#include "kernels/cuda/context.hpp"
#include "kernels/math/random.hpp"
#include "kernels/rows/program.hpp"
#include "kernels/rows/source.hpp"

// Kernels that make stored rows. All pointers are to device memory.

namespace cumix::cuda {

/// Consecutive rows of a source, and the expressions to run on them.
struct Piece {
  const StridedColumn* variables = nullptr;
  Row rows = 0;
  const int* kept = nullptr;  ///< How many rows are kept before each, and in all. Null to keep every row.
  const Instruction* code = nullptr;
  const int* starts = nullptr;  ///< Of each expression in `code`, and then the end of the last.
  int stack_depth = 1;
  cudaStream_t stream = nullptr;
};

/// Where the values go: expression j of the i-th kept row to cells[j * stride + i].
struct Destination {
  void* cells = nullptr;
  Row stride = 0;
  CellType type = CellType::float64;  ///< int32 gets 1 for any value other than 0.
};

void evaluate(const Piece& piece, int first_expression, int expressions, Destination destination);

/// places[i] = origin + the index in the piece of the i-th kept row.
void write_places(const Piece& piece, Row origin, Row* places);

/// Multiplies each weight by its entry, or sets it to its entry if it is `fresh`.
void scale_weights(Precision precision, void* weights, const double* multipliers, Row rows, bool fresh,
                   cudaStream_t stream);

/// draws[i] = key.uniform(first + i)
void draw_uniform(RandomKey key, Row first, Row count, double* draws, cudaStream_t stream);

}  // namespace cumix::cuda
