#pragma once

#include <span>
#include <vector>

#include "kernels/rows/program.hpp"
#include "kernels/rows/source.hpp"

namespace cumix {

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
  [[nodiscard]] Row source_row(int kept) const { return chunk_->first_row + first_ + (all_kept_ ? kept : kept_[kept]); }

 private:
  /// So many neighbouring columns of an array that is stored by rows are read together.
  static constexpr int band_columns = 8;
  static constexpr int band_stride = strip_rows + 8;  ///< Not a power of 2, for the cache's sake.

  struct Band {
    bool looked_at = false;  ///< In this strip.
    bool filled = false;
    std::vector<double> cells;
  };

  /// A spline of one variable. The columns of a tensor product read each many times.
  struct Spline {
    Expression steps;
    bool current = false;  ///< The values are those of this strip.
    std::vector<double> values = std::vector<double>(strip_rows);
  };
  static constexpr std::size_t most_splines = 256;

  /// If the steps start with such a spline, pushes its values and returns its number of steps. Otherwise returns 0.
  std::size_t push_spline(std::span<const Instruction> steps, double* values);

  /// The strip's cells of the column, if they can be read where they are or in their band.
  [[nodiscard]] const double* in_place(int index);
  [[nodiscard]] bool fill_band(std::span<const StridedColumn> columns, std::vector<double>& cells) const;
  void load(int index, double* values);

  const Chunk* chunk_ = nullptr;
  Row first_ = 0;
  int rows_ = 0;
  bool all_kept_ = true;
  std::vector<Band> bands_;
  std::vector<Spline> splines_;
  std::vector<int> kept_ = std::vector<int>(strip_rows);
  std::vector<double> stack_ = std::vector<double>(max_stack_depth * strip_rows);
};

}  // namespace cumix
