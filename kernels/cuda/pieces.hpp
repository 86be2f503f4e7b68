#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "kernels/cuda/row_kernels.hpp"
#include "kernels/rows/sweeper.hpp"

namespace cumix::cuda {

/// The context of what make_sweeper returned.
std::shared_ptr<Context> context_of(const Sweeper& sweeper);

/// Inside a Turn: copies so many cells of the host to the device, without gaps, and returns the view of them.
StridedColumn upload_column(const Context& context, StridedColumn column, Row rows, std::byte* to);

/// Runs expressions on the kept rows of a source, one piece at a time so that the scratch is bounded. A source on the
/// host is uploaded as it goes. Inside a Turn.
class Pieces {
 public:
  /// The caller means to keep `scratch_columns` doubles for each row of a piece.
  Pieces(Context& context, const Selection& rows, std::span<const Expression> expressions, Row scratch_columns);

  /// Calls visit(kept) for each piece that has kept rows, in order, until that returns false.
  void each(const std::function<bool(Row kept)>& visit);

  // These are for the current piece, and only queue work.

  void evaluate(int first_expression, int expressions, Destination destination) const;
  /// Writes where each kept row is in the source.
  void write_places(Row* places) const;

 private:
  void add(const Expression& expression);
  void stage(const Chunk& chunk, Row first);
  Row select();

  Context& context_;
  const RowSource& source_;
  const bool keeps_all_;
  std::vector<Instruction> code_;  ///< The condition and then the expressions, end to end.
  std::vector<int> starts_{0};
  std::set<int> variables_;  ///< Those that it reads. No other is uploaded.
  std::vector<StridedColumn> views_;
  Row most_rows_ = 0;
  Row origin_ = 0;
  Piece piece_;
  Buffer device_code_;
  Buffer device_starts_;
  Buffer device_views_;
  Buffer cells_;
  Buffer kept_;
};

}  // namespace cumix::cuda
