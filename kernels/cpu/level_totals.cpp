#include "kernels/cpu/level_totals.hpp"

#include <algorithm>
#include <utility>

namespace cumix::cpu {
namespace {

/// Records or levels that are handled at a time, while they stay in the first-level cache.
constexpr int strip = 128;
/// Totals are visited in no order that the processor could foresee, so they are asked for so many records early.
constexpr int lookahead = 12;

}  // namespace

// Rows without a level share one more record, and one more place is written but never counted.
LevelTotals::LevelTotals(const LevelStep& step, Row job_rows, int threads)
    : step_(step), width_(step.sums.size()), capacity_(std::min<Row>(job_rows, step.levels) + 2), record_of_(threads) {}

void LevelTotals::reserve(Row sets, Row wave) {
  counts_.resize(std::max<std::size_t>(counts_.size(), wave));
  levels_.resize(counts_.size() * capacity_);
  records_.resize(counts_.size() * job_doubles());
  totals_.resize(std::max(totals_.size(), sets * set_doubles()));
}

LevelRecords LevelTotals::open(Row place, int thread) {
  record_of_[thread].resize(step_.levels + 1, -1);
  return {record_of_[thread].data(), &levels_[place * capacity_], &records_[place * job_doubles()]};
}

void LevelTotals::close(Row place, const LevelRecords& records) {
  counts_[place] = records.count;
  for (const int level : std::span(records.levels, records.count)) {
    records.record_of[level] = -1;
  }
}

void LevelTotals::add(Row place, Row set, Share share) {
  const int first = first_level(share.index, share.count);
  const auto length = static_cast<unsigned>(first_level(share.index + 1, share.count) - first);
  const int* const levels = &levels_[place * capacity_];
  const double* const records = &records_[place * job_doubles()];
  double* const totals = totals_.data() + set * set_doubles();
  for (int start = 0; start < counts_[place]; start += strip) {
    int own[strip];
    int count = 0;
    for (int record = start, end = std::min(counts_[place], start + strip); record < end; ++record) {
      own[count] = record;
      count += static_cast<unsigned>(levels[record] - first) < length ? 1 : 0;
    }
    for (int index = 0; index < count; ++index) {
      const double* const later = totals + levels[own[std::min(index + lookahead, count - 1)]] * width_;
      for (std::size_t j = 0; j < width_; j += 8) {
        __builtin_prefetch(later + j, 1);
      }
      double* const total = totals + levels[own[index]] * width_;
      const double* const part = records + own[index] * width_;
#pragma omp simd
      for (std::size_t j = 0; j < width_; ++j) {
        total[j] += part[j];
      }
    }
  }
}

void LevelTotals::take(Row set, Share share, double* sums) {
  double* const totals = totals_.data() + set * set_doubles();
  const int end = first_level(share.index + 1, share.count);
  for (int first = first_level(share.index, share.count); first < end; first += strip) {
    for (std::size_t j = 0; j < width_; ++j) {
      double* const out = sums + step_.sums[j].out;
      for (int level = first; level < std::min(end, first + strip); ++level) {
        out[level] = std::exchange(totals[level * width_ + j], 0);
      }
    }
  }
}

std::vector<SumRun> runs_without_levels(const PassPlan& plan) {
  std::vector<std::pair<int, int>> gaps{{plan.sums.size, 0}};
  for (const Step& step : plan.steps) {
    if (const auto* by_level = std::get_if<LevelStep>(&step)) {
      for (const LevelSum& sum : by_level->sums) {
        gaps.emplace_back(sum.out, by_level->levels);
      }
    }
  }
  std::ranges::sort(gaps);
  std::vector<SumRun> runs;
  SumRun next;
  for (const auto& [first, length] : gaps) {
    next.count = first - next.first;
    if (next.count > 0) {
      runs.push_back(next);
    }
    next = {first + length, 0, next.place + next.count};
  }
  return runs;
}

}  // namespace cumix::cpu
