#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/parallel.hpp"
#include "kernels/rows/interpreter.hpp"
#include "kernels/rows/sweeper.hpp"

// How the host walks a source. Strips and blocks are ranges of the source's row index, so what is summed together
// depends neither on the chunks nor on the threads.

namespace cumix::strips {

inline constexpr Row strip_rows = Interpreter::strip_rows;
inline constexpr Row block_rows = 16 * strip_rows;

/// One thread's place in a source.
class Cursor {
 public:
  explicit Cursor(const Selection& rows) : source_(rows.source), keep_(&rows.keep) {}

  /// Calls `visit(interpreter, kept)` for consecutive runs of the rows [first, end) that have `kept` > 0 kept rows.
  template <class Visit>
  void each_run(Row first, Row end, Visit visit) {
    while (first < end) {
      if (first < chunk_.first_row || first >= chunk_end_) {
        seek(first);
      }
      const Row stop = std::min({end, chunk_end_, first + strip_rows});
      chunk_.rows = stop - chunk_.first_row;  // The interpreter stops at the end of the chunk.
      if (const int kept = interpreter_.select(chunk_, first - chunk_.first_row, *keep_); kept > 0) {
        visit(interpreter_, kept);
      }
      first = stop;
    }
  }

 private:
  void seek(Row row) {
    std::size_t low = 0;
    std::size_t high = source_->chunk_count();
    while (high - low > 1) {
      const std::size_t middle = (low + high) / 2;
      (source_->chunk(middle).first_row <= row ? low : high) = middle;
    }
    chunk_ = source_->chunk(low);
    chunk_end_ = chunk_.first_row + chunk_.rows;
  }

  const RowSource* source_;
  const Expression* keep_;
  Chunk chunk_;
  Row chunk_end_ = 0;
  Interpreter interpreter_;
};

/// Calls `measure(cursor, first, end)` for each block, in parallel, and `merge` on the results, in row order, until
/// that returns false. A result holds about `result_size` numbers.
template <class Measure, class Merge>
void reduce(const Selection& selection, Row result_size, Measure measure, Merge merge) {
  constexpr Row waiting_numbers = Row{1} << 22;
  const Row rows = selection.source->rows();
  const Row blocks = divide_up(rows, block_rows);
  const Row wave = std::clamp<Row>(waiting_numbers / (result_size + 1), 1, 64 * Row{selection.threads});
  const int team = static_cast<int>(std::clamp<Row>(std::min(blocks / 4, wave), 1, selection.threads));
  std::vector<std::optional<Cursor>> cursors(team);
  for (Row done = 0; done < blocks; done += wave) {
    std::vector<std::optional<decltype(measure(*cursors[0], 0, 0))>> results(std::min(wave, blocks - done));
    share_out(std::ssize(results), team, [&](Row index, int member) {
      const Row first = (done + index) * block_rows;
      Cursor& cursor = cursors[member] ? *cursors[member] : cursors[member].emplace(selection);
      results[index].emplace(measure(cursor, first, std::min(rows, first + block_rows)));
    });
    if (!std::ranges::all_of(results, [&](const auto& result) { return merge(result.value()); })) {
      return;
    }
  }
}

}  // namespace cumix::strips
