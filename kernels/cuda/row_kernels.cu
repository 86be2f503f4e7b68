#include "kernels/cuda/row_kernels.hpp"
#include "kernels/cuda/views.cuh"

namespace cumix::cuda {
namespace {

static_assert(max_stack_depth * block_threads * sizeof(double) <= 48 << 10, "more shared memory needs an opt-in");

/// The threads' stacks are interleaved in shared memory, where a run-time index costs no bank conflict.
__device__ double run_expression(const Piece& piece, int expression, Row row) {
  double* stack = shared_memory<double>() + threadIdx.x;
  int depth = 0;
  CUMIX_ROLLED
  for (int at = piece.starts[expression]; at < piece.starts[expression + 1]; ++at) {
    const Instruction step = piece.code[at];
    double* operands = stack + (depth - operand_count(step.op)) * block_threads;
    if (step.op == Op::variable) {
      *operands = piece.variables[step.index][row];
    } else {
      execute(step.op, step, operands, block_threads);
    }
    depth += stack_growth(step.op);
  }
  return *stack;
}

/// How many rows are kept before this one, or -1 unless it is kept itself.
__device__ Row rank_of(const Piece& piece, Row row) {
  if (row >= piece.rows) {
    return -1;
  }
  return piece.kept == nullptr ? row : piece.kept[row + 1] == piece.kept[row] ? -1 : piece.kept[row];
}

__global__ void place_kernel(const Piece piece, Row origin, Row* places) {
  if (const Row at = rank_of(piece, thread_index()); at >= 0) {
    places[at] = origin + thread_index();
  }
}

__global__ void __launch_bounds__(block_threads, 1)
    evaluate_kernel(const Piece piece, int first_expression, int expressions, const Destination destination) {
  const Row row = thread_index();
  Row at = rank_of(piece, row);
  if (at < 0) {
    return;
  }
  CUMIX_ROLLED
  for (int j = 0; j < expressions; ++j, at += destination.stride) {
    const double value = run_expression(piece, first_expression + j, row);
    if (destination.type == CellType::float64) {
      static_cast<double*>(destination.cells)[at] = value;
    } else if (destination.type == CellType::float32) {
      static_cast<float*>(destination.cells)[at] = static_cast<float>(value);
    } else {
      static_cast<int*>(destination.cells)[at] = value != 0 ? 1 : 0;
    }
  }
}

template <class Real>
__global__ void scale_kernel(Real* weights, const double* multipliers, Row rows, bool fresh) {
  const Row row = thread_index();
  if (row < rows) {
    weights[row] = static_cast<Real>(multipliers[row] * (fresh ? Real(1) : weights[row]));
  }
}

__global__ void uniform_kernel(const RandomKey key, Row first, Row count, double* draws) {
  const Row index = thread_index();
  if (index < count) {
    draws[index] = key.uniform(first + index);
  }
}

}  // namespace

void evaluate(const Piece& piece, int first_expression, int expressions, Destination destination) {
  Grid grid = thread_each(piece.rows, 1, piece.stream);
  grid.shared_bytes = sizeof(double) * piece.stack_depth * block_threads;
  launch(evaluate_kernel, grid, piece, first_expression, expressions, destination);
}

void write_places(const Piece& piece, Row origin, Row* places) {
  launch(place_kernel, thread_each(piece.rows, 1, piece.stream), piece, origin, places);
}

void scale_weights(Precision precision, void* weights, const double* multipliers, Row rows, bool fresh,
                   cudaStream_t stream) {
  with_real(precision, [&]<class Real>(Real /*type*/) {
    launch(scale_kernel<Real>, thread_each(rows, 1, stream), static_cast<Real*>(weights), multipliers, rows, fresh);
  });
}

void draw_uniform(RandomKey key, Row first, Row count, double* draws, cudaStream_t stream) {
  launch(uniform_kernel, thread_each(count, 1, stream), key, first, count, draws);
}

}  // namespace cumix::cuda
