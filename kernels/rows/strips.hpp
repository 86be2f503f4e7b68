#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>

#include "kernels/cpu/interpreter.hpp"

// How a Scanner walks a source. Strips and blocks are ranges of the source's row index, so what is summed together
// depends neither on the chunks nor on the threads.

namespace cumix::strips {

inline constexpr Row strip_rows = cpu::Interpreter::strip_rows;
inline constexpr Row block_rows = 16 * strip_rows;

inline Row row_count(const RowSource& source) {
  if (source.chunk_count() == 0) {
    return 0;
  }
  const Chunk last = source.chunk(source.chunk_count() - 1);
  return last.first_row + last.rows;
}

/// One thread's place in a source.
class Cursor {
 public:
  Cursor(const RowSource& source, const Expression& keep) : source_(&source), keep_(&keep) {}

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
  cpu::Interpreter interpreter_;
};

/// Calls `measure(cursor, first, end)` for each block, in parallel, and `merge` on the results, in row order, until
/// that returns false.
template <class Measure, class Merge>
void reduce(const RowSource& source, const Expression& keep, int threads, Measure measure, Merge merge) {
  const Row rows = row_count(source);
  const Row blocks = divide_up(rows, block_rows);
  const int team = static_cast<int>(std::clamp<Row>(blocks / 4, 1, threads));
  std::atomic<bool> done = false;
  std::exception_ptr failure;
#pragma omp parallel num_threads(team) if (team > 1)
  {
    std::optional<Cursor> cursor;
#pragma omp for ordered schedule(dynamic)
    for (Row block = 0; block < blocks; ++block) {
      std::optional<decltype(measure(*cursor, 0, 0))> result;
      std::exception_ptr thrown;  // No exception may leave an OpenMP region.
      try {
        if (!cursor) {
          cursor.emplace(source, keep);
        }
        if (!done) {
          result = measure(*cursor, block * block_rows, std::min(rows, (block + 1) * block_rows));
        }
      } catch (...) {
        thrown = std::current_exception();
      }
#pragma omp ordered
      if (!done) {
        try {
          failure = thrown;
          done = !result || !merge(*result);
        } catch (...) {
          failure = std::current_exception();
          done = true;
        }
      }
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace cumix::strips
