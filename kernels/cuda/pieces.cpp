#include "kernels/cuda/pieces.hpp"

#include <algorithm>

#include "kernels/cuda/algorithms.hpp"

namespace cumix::cuda {

StridedColumn upload_column(const Context& context, StridedColumn column, Row rows, std::byte* to) {
  if (column.stride == 1) {
    context.upload(column.cells, rows * cell_bytes(column.type), to);
  } else {
    with_cell_type(column.type, [&]<class T>(T /*cell*/) {
      std::vector<T> packed(rows);
      for (Row row = 0; row < rows; ++row) {
        packed[row] = static_cast<const T*>(column.cells)[row * column.stride];
      }
      context.upload(packed.data(), rows * sizeof(T), to);
      context.wait();
    });
  }
  return {to, 1, column.type, column.coded};
}

Pieces::Pieces(Context& context, const Selection& rows, std::span<const Expression> expressions, Row scratch_columns)
    : context_(context), source_(*rows.source), keeps_all_(keeps_all(rows.keep)) {
  add(rows.keep);
  for (const Expression& expression : expressions) {
    add(expression);
  }
  const Row staged = source_.device() == nullptr ? std::ssize(variables_) : 0;
  most_rows_ = std::clamp<Row>(context.scratch_bytes / sizeof(double) / (staged + scratch_columns + 1), 1024, 1 << 22);
  piece_.code = context_.upload<Instruction>(code_, device_code_);
  piece_.starts = context_.send<int>(starts_, device_starts_);
  piece_.stream = context_.stream();
}

void Pieces::add(const Expression& expression) {
  int depth = 0;
  for (const Instruction& step : expression) {
    depth += stack_growth(step.op);
    piece_.stack_depth = std::max(piece_.stack_depth, depth);
    if (step.op == Op::variable) {
      variables_.insert(step.index);
    }
    code_.push_back(step);
  }
  starts_.push_back(static_cast<int>(code_.size()));
}

void Pieces::each(const std::function<bool(Row)>& visit) {
  for (std::size_t index = 0; index < source_.chunk_count(); ++index) {
    const Chunk chunk = source_.chunk(index);
    for (Row first = 0; first < chunk.rows; first += most_rows_) {
      origin_ = chunk.first_row + first;
      piece_.rows = std::min(most_rows_, chunk.rows - first);
      stage(chunk, first);
      const Row kept = keeps_all_ ? piece_.rows : select();
      const bool goes_on = kept == 0 || visit(kept);
      context_.wait();
      if (!goes_on) {
        return;
      }
    }
  }
}

/// Gives the piece a view of each variable on the device.
void Pieces::stage(const Chunk& chunk, Row first) {
  views_.assign(chunk.columns.size(), {});
  const bool on_host = source_.device() == nullptr;
  const Row room = on_host ? piece_.rows * sizeof(double) : 0;
  auto* staged = cells_.reserve<std::byte>(room * variables_.size());
  for (const int variable : variables_) {
    const StridedColumn view = chunk.columns[variable].from(first);
    views_[variable] = on_host ? upload_column(context_, view, piece_.rows, staged) : view;
    staged += room;
  }
  piece_.variables = context_.upload<StridedColumn>(views_, device_views_);
}

/// Returns how many of the piece's rows are kept.
Row Pieces::select() {
  int* kept = kept_.reserve<int>(piece_.rows + 1);
  context_.zero(kept + piece_.rows, sizeof(int));
  piece_.kept = nullptr;
  cuda::evaluate(piece_, 0, 1, {kept, 0, CellType::int32});
  running_sums(kept, piece_.rows + 1, piece_.stream);
  piece_.kept = kept;
  int count = 0;
  context_.fetch<int>(kept + piece_.rows, {&count, 1});
  return count;
}

void Pieces::evaluate(int first_expression, int expressions, Destination destination) const {
  cuda::evaluate(piece_, 1 + first_expression, expressions, destination);
}

void Pieces::write_places(Row* places) const { cuda::write_places(piece_, origin_, places); }

}  // namespace cumix::cuda
