#pragma once

#include "kernels/cpu/lines.hpp"

namespace cumix::cpu {

/// The rows of one tile that are a job's.
struct TileRows {
  Row origin = 0;  ///< The engine's index of the tile's row 0.
  int first = 0;
  int end = 0;
};

/// The steps that go row by row, because they depend on a row's group. Within a sweep it is given the tiles in order.
/// The lane type V only keeps the code of the instruction sets apart.
template <class Real, class V>
class GroupSteps {
 public:
  explicit GroupSteps(const TileJob& job) : job_(job), work_(static_cast<Real*>(job.work)) {}

  void start_sweep() { group_ = job_.first_group; }

  void scatter(const ScatterStep& step, TileRows rows, const Real* data, const Real* weights) {
    for (const GroupSum sum : step.sums) {
      each_group(rows, [&](Row group, int first, int end, bool leads) {
        double total = 0;
        for (int row = first; row < (sum.first_row_only ? first + (leads ? 1 : 0) : end); ++row) {
          total += sum.term(Lines<const Real>{data + row}, Lines<Real>{work_ + row}, weights[row]);
        }
        sums_of(group)[sum.table_slot] += total;
      });
    }
  }

  void gather(const GatherStep& step, TileRows rows) {
    __builtin_memset(cells(step.lead), 0, line_bytes);
    each_group(rows, [&](Row group, int first, int end, bool leads) {
      cells(step.lead)[first] = leads ? 1 : 0;
      for (int j = 0; j < step.count; ++j) {
        fill(step.first_line + j, first, end, sums_of(group)[j]);
      }
    });
  }

  void draw(const UniformStep& step, TileRows rows) {
    __builtin_memset(cells(step.line), 0, line_bytes);
    if (job_.plan->layout.grouped) {
      each_group(rows, [&](Row group, int first, int end, bool /*leads*/) {
        fill(step.line, first, end, job_.key.uniform(group));
      });
      return;
    }
    for (int row = rows.first; row < rows.end; ++row) {
      cells(step.line)[row] = job_.key.uniform(rows.origin + row);
    }
  }

  /// Writes the sums of `count` groups to lines, like a tile of stored rows that is padded with zeros.
  void table_as_rows(Row first_group, int count, int first_line) const {
    for (int slot = 0; slot < job_.plan->table_slots; ++slot) {
      for (int group = 0; group < Lines<Real>::vectors; ++group) {
        cells(first_line + slot)[group] = group < count ? sums_of(first_group + group)[slot] : 0;
      }
    }
  }

 private:
  [[nodiscard]] Real* cells(int line) const { return &Lines<Real>{work_}[line]; }
  [[nodiscard]] double* sums_of(Row group) const {
    return job_.table + (group - job_.first_group) * job_.plan->table_slots;
  }

  void fill(int line, int first, int end, Real value) const {
    for (int row = first; row < end; ++row) {
      cells(line)[row] = value;
    }
  }

  /// Calls visit(group, first, end, leads) for each group's rows within the tile. `leads` if `first` is its first of
  /// all.
  template <class Visit>
  void each_group(TileRows rows, Visit visit) {
    const Row* const starts = job_.group_starts;
    while (starts[group_ + 1] <= rows.origin + rows.first) {
      ++group_;
    }
    for (Row group = group_, first = rows.first; first < rows.end; ++group) {
      const Row end = starts[group + 1] - rows.origin < rows.end ? starts[group + 1] - rows.origin : rows.end;
      visit(group, static_cast<int>(first), static_cast<int>(end), starts[group] == rows.origin + first);
      first = end;
    }
  }

  const TileJob& job_;
  Real* work_;
  Row group_ = 0;  ///< At or before that of the tile's first row.
};

}  // namespace cumix::cpu
