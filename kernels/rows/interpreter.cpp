#include "kernels/rows/interpreter.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace cumix {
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
  bands_.resize(divide_up<std::size_t>(chunk.columns.size(), band_columns));
  std::ranges::for_each(bands_, [](Band& band) { band.looked_at = false; });
  const auto forget_splines = [&] { std::ranges::for_each(splines_, [](Spline& own) { own.current = false; }); };
  forget_splines();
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
  forget_splines();
  return count;
}

bool Interpreter::fill_band(std::span<const StridedColumn> columns, std::vector<double>& cells) const {
  const StridedColumn& first = columns.front();
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const StridedColumn& own = columns[j];
    if (own.coded || own.type != first.type || own.stride != first.stride ||
        own.cells != static_cast<const std::byte*>(first.cells) + j * cell_bytes(first.type)) {
      return false;
    }
  }
  cells.resize(band_columns * band_stride);
  with_cell_type(first.type, [&]<class T>(T /*cell*/) {
    const auto width = std::ssize(columns);
    const T* row = static_cast<const T*>(first.cells) + first_ * first.stride;
    double* const out = cells.data();
    // Memory is much faster in order, so the first band fetches the cells of the others too.
    const std::ptrdiff_t fetched =
        &first == chunk_->columns.data() ? std::min<std::ptrdiff_t>(std::ssize(chunk_->columns), first.stride) : 1;
    for (std::ptrdiff_t i = 0, rows = rows_, stride = first.stride; i < rows; ++i, row += stride) {
      for (std::ptrdiff_t j = 0; j < fetched; j += 64 / sizeof(T)) {
        __builtin_prefetch(row + 8 * stride + j, 0, 2);
      }
#pragma GCC unroll 8
      for (std::ptrdiff_t j = 0; j < width; ++j) {
        out[j * band_stride + i] = static_cast<double>(row[j]);
      }
    }
  });
  return true;
}

const double* Interpreter::in_place(int index) {
  const StridedColumn& column = chunk_->columns[index];
  if (!all_kept_ || column.coded) {
    return nullptr;
  }
  if (column.stride < band_columns / 2) {
    return column.type == CellType::float64 && column.stride == 1 ? static_cast<const double*>(column.cells) + first_
                                                                  : nullptr;
  }
  Band& band = bands_[index / band_columns];
  if (!std::exchange(band.looked_at, true)) {
    const auto rest = std::span(chunk_->columns).subspan(index - index % band_columns);
    band.filled = fill_band(rest.first(std::min<std::size_t>(rest.size(), band_columns)), band.cells);
  }
  return band.filled ? &band.cells[index % band_columns * band_stride] : nullptr;
}

void Interpreter::load(int index, double* values) {
  const StridedColumn& column = chunk_->columns[index];
  if (const double* cells = in_place(index)) {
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

std::size_t Interpreter::push_spline(std::span<const Instruction> steps, double* values) {
  const auto is_spline = [](const Instruction& step) { return step.op == Op::spline || step.op == Op::cyclic_spline; };
  const auto last = std::ranges::find_if(
      steps.subspan(1), [&](const Instruction& step) { return is_spline(step) || operand_count(step.op) != 1; });
  if (last == steps.end() || !is_spline(*last)) {
    return 0;
  }
  const std::span own(steps.begin(), last + 1);
  auto known = std::ranges::find_if(splines_, [&](const Spline& spline) {
    return spline.steps.back().a == last->a && std::ranges::equal(spline.steps, own);
  });
  if (known == splines_.end()) {
    if (splines_.size() == most_splines) {
      return 0;
    }
    known = splines_.insert(known, {Expression(own.begin(), own.end())});
  }
  if (!std::exchange(known->current, true)) {
    load(own[0].index, known->values.data());
    for (const Instruction& step : own.subspan(1)) {
      strip_function[static_cast<std::size_t>(step.op)](step, known->values.data(), rows_);
    }
  }
  std::copy_n(known->values.data(), rows_, values);
  return own.size();
}

std::span<const double> Interpreter::evaluate(const Expression& expression) {
  if (expression.size() == 1 && expression[0].op == Op::variable) {
    if (const double* cells = in_place(expression[0].index)) {
      return {cells, static_cast<std::size_t>(rows_)};
    }
  }
  int depth = 0;
  for (std::span rest(expression); !rest.empty();) {
    const Instruction& step = rest.front();
    double* operands = stack_.data() + (depth - operand_count(step.op)) * strip_rows;
    std::size_t taken = 1;
    if (step.op != Op::variable) {
      strip_function[static_cast<std::size_t>(step.op)](step, operands, rows_);
    } else if (const std::size_t length = push_spline(rest, operands); length > 0) {
      taken = length;
    } else {
      load(step.index, operands);
    }
    rest = rest.subspan(taken);
    depth += stack_growth(step.op);
  }
  return {stack_.data(), static_cast<std::size_t>(rows_)};
}

}  // namespace cumix
