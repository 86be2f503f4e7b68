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

void Interpreter::load(const StridedColumn& column, double* values) const {
  if (all_kept_ && column.type == CellType::float64 && column.stride == 1) {
    std::copy_n(static_cast<const double*>(column.cells) + first_, rows_, values);
    return;
  }
  for (int row = 0; row < rows_; ++row) {
    values[row] = column[first_ + kept_[row]];
  }
}

std::span<const double> Interpreter::evaluate(const Expression& expression) {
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
