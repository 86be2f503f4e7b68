#pragma once

#include "kernels/cpu/groups.hpp"
#include "kernels/cpu/products.hpp"
#include "kernels/math/simd.hpp"

namespace cumix::cpu {

/// The steps that go row by row because they depend on a row's level, on one tile.
template <class V>
class LevelSteps {
 public:
  using Real = typename V::Real;

  LevelSteps(const V* data, V* work, TileRows rows) : data_(data), work_(work), first_(rows.first), end_(rows.end) {}

  void look_up(const LookupStep& step, const Real* coefficients) {
    const int levels = step.levels;
    read_levels(step.level_slot, levels);
    for (const Lookup lookup : step.lookups) {
      const Real* own = coefficients + lookup.first_coefficient;
      for (int row = first_; row < end_; ++row) {
        lookup(Lines<const Real>{cells(data_) + row}, Lines<Real>{reinterpret_cast<Real*>(work_) + row}, own,
               indices_[row], levels);
      }
    }
  }

  void add(const LevelStep& step, const V* weights, LevelRecords& records, Prefetcher<V>& prefetcher) {
    const auto width = static_cast<int>(step.sums.size());
    read_levels(step.level_slot, step.levels);
    find_records(step.levels, cells(weights), width, records);
    Products<V>::template in_blocks<sum_block>(width, [&]<int size>(int first) {
      add_block<size>(step.sums.data() + first, records.sums + first, width, prefetcher);
    });
  }

 private:
  static constexpr int sum_block = 8;
  static constexpr int line = Lines<V>::vectors;

  static const Real* cells(const V* vectors) { return reinterpret_cast<const Real*>(vectors); }

  void read_levels(int slot, int levels) {
    const Real* stored = cells(&Lines<const V>{data_}[slot]);
#pragma omp simd
    for (int row = 0; row < Lines<Real>::vectors; ++row) {
      indices_[row] = level_of(stored[row], levels);
    }
  }

  /// Replaces each row's level by its record. Whether a level is new cannot be predicted, so nothing branches on it.
  void find_records(int none, const Real* weights, int width, LevelRecords& records) {
    int* const record_of = records.record_of;
    int* const levels = records.levels;
    int count = records.count;
    for (int row = first_, end = end_; row < end; ++row) {
      const int level = weights[row] > 0 ? indices_[row] : none;
      const int known = record_of[level];
      const int fresh = known < 0 ? 1 : 0;
      const int record = known + fresh * (count + 1);
      record_of[level] = record;
      levels[count] = level;
      count += fresh;
      indices_[row] = record;
    }
    __builtin_memset(records.sums + std::ptrdiff_t{records.count} * width, 0,
                     sizeof(double) * (count - records.count) * width);
    records.count = count;
  }

  template <int size>
  void add_block(const LevelSum* sums, double* records, std::ptrdiff_t width, Prefetcher<V>& prefetcher) const {
    V terms[size][line];
    const int first_vector = first_ / V::size;
    const int end_vector = divide_up(end_, V::size);
    for (int j = 0; j < size; ++j) {
      const LevelSum sum = sums[j];
      prefetcher.advance();
      for (int v = first_vector; v < end_vector; ++v) {
        terms[j][v] = sum.term(Lines<const V>{data_ + v}, Lines<V>{work_ + v});
      }
    }
    for (int row = first_; row < end_; ++row) {
      double* const record = records + indices_[row] * width;
#pragma GCC unroll 8
      for (int j = 0; j < size; ++j) {
        record[j] += cells(terms[j])[row];
      }
    }
  }

  const V* data_;
  V* work_;
  int first_;
  int end_;
  int indices_[Lines<Real>::vectors];  ///< By row: its level, or its record.
};

}  // namespace cumix::cpu
