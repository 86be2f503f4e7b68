#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/tile.hpp"

namespace cumix::cpu {

/// The sums of one LevelStep over the jobs of a call.
///
/// A job keeps a record only for the levels that its rows have, so its cost does not grow with the number of levels.
/// The records of a wave of jobs are then added in the order of the jobs. That work is split by level, so the split
/// changes no sum.
class LevelTotals {
 public:
  /// One of `count` equal ranges of the levels.
  struct Share {
    int index = 0;
    int count = 1;
  };

  /// The step must outlive it. No job has more than `job_rows` rows.
  LevelTotals(const LevelStep& step, Row job_rows, int threads);

  /// The size of a job's records, and of a set's totals.
  [[nodiscard]] std::size_t job_doubles() const { return capacity_ * width_; }
  [[nodiscard]] std::size_t set_doubles() const { return step_.levels * width_; }

  void reserve(Row sets, Row wave);

  /// Empty records for the job at that place in its wave. The thread closes them before it opens others.
  LevelRecords open(Row place, int thread);
  void close(Row place, const LevelRecords& records);

  /// Adds the records of the job at that place to a set's totals.
  void add(Row place, Row set, Share share);

  /// Writes a set's totals to its sums, and clears them.
  void take(Row set, Share share, double* sums);

 private:
  [[nodiscard]] int first_level(int share, int shares) const {
    return static_cast<int>(Row{step_.levels} * share / shares);
  }

  const LevelStep& step_;
  std::size_t width_;
  std::size_t capacity_;
  std::vector<std::vector<int>> record_of_;  ///< By thread.
  std::vector<int> counts_;                  ///< These three by place.
  std::vector<int> levels_;
  std::vector<double> records_;
  std::vector<double> totals_;  ///< By set, then level, then sum: a record then goes to adjacent memory.
};

/// The runs of a plan's sums that no LevelStep writes.
std::vector<SumRun> runs_without_levels(const PassPlan& plan);

}  // namespace cumix::cpu
