#pragma once

#include <span>
#include <vector>

#include "kernels/rows/program.hpp"
#include "kernels/rows/source.hpp"

namespace cumix::cpu {

/// Runs row programs on a host chunk, one instruction at a time over a strip of rows. One for each thread.
class Interpreter {
 public:
  static constexpr int strip_rows = 256;

  /// Moves to the strip that starts at row `first` of the chunk, and keeps its rows for which `keep` is not 0. Returns
  /// how many those are. The chunk must outlive the calls to `evaluate`.
  int select(const Chunk& chunk, Row first, const Expression& keep);

  /// The expression's value in each kept row. Valid until the next call.
  std::span<const double> evaluate(const Expression& expression);

  /// The index in the source of a kept row.
  [[nodiscard]] Row source_row(int kept) const { return chunk_->first_row + first_ + kept_[kept]; }

 private:
  /// The strip's cells of the column, if they can be read where they are.
  [[nodiscard]] const double* in_place(const StridedColumn& column) const;
  void load(const StridedColumn& column, double* values) const;

  const Chunk* chunk_ = nullptr;
  Row first_ = 0;
  int rows_ = 0;
  bool all_kept_ = true;
  std::vector<int> kept_ = std::vector<int>(strip_rows);
  std::vector<double> stack_ = std::vector<double>(max_stack_depth * strip_rows);
};

}  // namespace cumix::cpu
