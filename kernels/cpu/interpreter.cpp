#include "kernels/cpu/interpreter.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace cumix::cpu {
namespace {

template <Op op>
void execute_strip(const Instruction& shared_step, double* operands, int rows) {
  const Instruction step = shared_step;
#pragma omp simd
  for (int row = 0; row < rows; ++row) {
    execute(op, step, operands + row, Interpreter::strip_rows);
  }
}

template <std::size_t... ops>
constexpr auto strip_functions(std::index_sequence<ops...> /*all*/) {
  return std::array{&execute_strip<static_cast<Op>(ops)>...};
}

constexpr auto strip_function =
    strip_functions(std::make_index_sequence<static_cast<std::size_t>(Op::recurrence) + 1>());

}  // namespace

int Interpreter::select(const Chunk& chunk, Row first, const Expression& keep) {
  chunk_ = &chunk;
  first_ = first;
  rows_ = static_cast<int>(std::min<Row>(strip_rows, chunk.rows - first));
  all_kept_ = true;
  std::iota(kept_.begin(), kept_.end(), 0);
  if (keeps_all(keep)) {
    return rows_;
  }
  const std::span<const double> flags = evaluate(keep);
  int count = 0;
  for (int row = 0; row < rows_; ++row) {
    kept_[count] = row;
    count += flags[row] != 0 ? 1 : 0;
  }
  all_kept_ = count == rows_;
  rows_ = count;
  return count;
}

const double* Interpreter::in_place(const StridedColumn& column) const {
  const bool usable = all_kept_ && column.type == CellType::float64 && column.stride == 1 && !column.coded;
  return usable ? static_cast<const double*>(column.cells) + first_ : nullptr;
}

void Interpreter::load(const StridedColumn& column, double* values) const {
  if (const double* cells = in_place(column)) {
    std::copy_n(cells, rows_, values);
    return;
  }
  with_cell_type(column.type, [&, rows = rows_, stride = column.stride]<class T>(T /*cell*/) {
    const T* const cells = static_cast<const T*>(column.cells) + first_ * stride;
    if (all_kept_) {
#pragma omp simd
      for (int row = 0; row < rows; ++row) {
        values[row] = static_cast<double>(cells[row * stride]);
      }
    } else {
      std::transform(kept_.begin(), kept_.begin() + rows, values, [&](int row) { return cells[row * stride]; });
    }
  });
  if (column.coded) {
#pragma omp simd
    for (int row = 0; row < rows_; ++row) {
      values[row] = values[row] < 0 ? NAN : values[row];
    }
  }
}

std::span<const double> Interpreter::evaluate(const Expression& expression) {
  if (expression.size() == 1 && expression[0].op == Op::variable) {
    if (const double* cells = in_place(chunk_->columns[expression[0].index])) {
      return {cells, static_cast<std::size_t>(rows_)};
    }
  }
  int depth = 0;
  for (const Instruction& step : expression) {
    double* operands = stack_.data() + (depth - operand_count(step.op)) * strip_rows;
    if (step.op == Op::variable) {
      load(chunk_->columns[step.index], operands);
    } else {
      strip_function[static_cast<std::size_t>(step.op)](step, operands, rows_);
    }
    depth += stack_growth(step.op);
  }
  return {stack_.data(), static_cast<std::size_t>(rows_)};
}

}  // namespace cumix::cpu
