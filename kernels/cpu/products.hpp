#pragma once

#include <cstddef>
#include <utility>

#include "kernels/cpu/lines.hpp"
#include "kernels/math/simd.hpp"

// The two matrix products of a pass, on one tile, in register blocks.

namespace cumix::cpu {

/// Asks for the next tile a little at a time, so that memory works while the products do.
template <class V>
struct Prefetcher {
  const std::byte* next = nullptr;
  const std::byte* end = nullptr;

  CUMIX_LANE void advance() {
    if (next < end) {
      __builtin_prefetch(next, 0, 3);
      next += 64;
    }
  }
};

template <class V>
struct Products {
  using Real = typename V::Real;
  static constexpr int line = Lines<V>::vectors;

#if defined(__AVX512F__) || defined(__aarch64__)
  static constexpr int row_block = 4;  // 32 registers
  static constexpr int left_block = 4;
  static constexpr int right_block = 6;
#else
  static constexpr int row_block = 2;  // 16 registers
  static constexpr int left_block = 3;
  static constexpr int right_block = 4;
#endif
  static constexpr int predictor_block = 6;

  /// A tile is worked on in whole row blocks, unless a pair of vectors holds its rows, as it does a small batch.
  static CUMIX_LANE int vectors_for(int rows) {
    return rows <= 2 * V::size ? 2 : divide_up(rows, V::size * row_block) * row_block;
  }

  /// Calls action.operator()<rows>() with the row block that suits so many vectors.
  template <class Action>
  static CUMIX_LANE void with_row_block(int vectors, Action action) {
    vectors < row_block ? action.template operator()<2>() : action.template operator()<row_block>();
  }

  /// Calls action.operator()<size>(first) on blocks of at most `most` that cover `count` evenly.
  template <int most, class Action>
  static CUMIX_LANE void in_blocks(int count, Action action) {
    const int blocks = divide_up(count, most);
    const int least = blocks > 0 ? count / blocks : 0;
    for (int first = 0, larger = count - least * blocks; first < count; --larger) {
      const int size = least + (larger > 0 ? 1 : 0);
      with_size<most>(size, first, action);
      first += size;
    }
  }

  /// out[p] = coefficients[p][0] + sum_c coefficients[p][1 + c] x[columns[c]]. `vectors` is a multiple of `rows`.
  template <int predictors, int rows>
  static void forward(const V* x, const int* columns, int column_count, const Real* const* coefficients, V* const* out,
                      int vectors, Prefetcher<V>& shared_prefetcher) {
    Prefetcher<V> prefetcher = shared_prefetcher;
    for (int v = 0; v < vectors; v += rows) {
      V sum[predictors][rows];
      each<predictors, rows>([&](int p, int r) { sum[p][r] = V(coefficients[p][0]); });
      for (std::ptrdiff_t c = 0; c < column_count; ++c) {
        const V* column = x + static_cast<std::ptrdiff_t>(columns[c]) * line + v;
        prefetcher.advance();
        each<predictors, rows>(
            [&](int p, int r) { sum[p][r] = multiply_add(V(coefficients[p][1 + c]), column[r], sum[p][r]); });
      }
      each<predictors, rows>([&](int p, int r) { out[p][v + r] = sum[p][r]; });
    }
    shared_prefetcher = prefetcher;
  }

  /// out[j][at + i] += the sum over rows of left[i] * right[j].
  template <int lefts, int rights>
  static void cross(const V* const* left, const V* const* right, double* const* out, int at, int vectors,
                    Prefetcher<V>& shared_prefetcher) {
    Prefetcher<V> prefetcher = shared_prefetcher;
    V sum[rights * lefts];
    each<rights, lefts>([&](int j, int i) { sum[j * lefts + i] = V(0); });
    for (int v = 0; v < vectors; ++v) {
      prefetcher.advance();
      each<rights, lefts>(
          [&](int j, int i) { sum[j * lefts + i] = multiply_add(left[i][v], right[j][v], sum[j * lefts + i]); });
    }
    shared_prefetcher = prefetcher;
    Real totals[divide_up(rights * lefts, lanes) * lanes];
    lane_totals<rights * lefts>(sum, totals);
    each<rights, 1>([&](int j, int /*only*/) {
      double* const row = out[j] + at;
#pragma omp simd
      for (int i = 0; i < lefts; ++i) {
        row[i] += totals[j * lefts + i];
      }
    });
  }

  /// out[i] += the sum over rows of lines[i].
  template <int count, int rows>
  static void totals(const V* const* lines, int vectors, double* out) {
    V sum[rows][count];
    each<count, rows>([&](int i, int r) { sum[r][i] = lines[i][r]; });
    for (int v = rows; v < vectors; v += rows) {
      each<count, rows>([&](int i, int r) { sum[r][i] = sum[r][i] + lines[i][v + r]; });
    }
    each<count, rows - 1>([&](int i, int r) { sum[0][i] = sum[0][i] + sum[r + 1][i]; });
    add_lanes<count>(sum[0], out);
  }

  template <int outer, int inner, class Action>
  static CUMIX_LANE void each(Action action) {
#pragma GCC unroll 8
    for (int i = 0; i < outer; ++i) {
#pragma GCC unroll 16
      for (int j = 0; j < inner; ++j) {
        action(i, j);
      }
    }
  }

  /// out[i] += the sum of the lanes of sums[i].
  template <int count>
  static CUMIX_LANE void add_lanes(const V* sums, double* out) {
    Real found[divide_up(count, lanes) * lanes];
    lane_totals<count>(sums, found);
    each<1, count>([&](int /*only*/, int i) { out[i] += found[i]; });
  }

  /// out(j)[i] += the sum over rows of left(i) * right(j), for any numbers of lines.
  template <class Left, class Right, class Out>
  static void cross_lines(int lefts, int rights, Left left_line, Right right_line, Out out_row, int vectors,
                          Prefetcher<V>& prefetcher) {
    in_blocks<right_block>(rights, [&]<int right_size>(int first_right) {
      const V* right[right_size];
      double* out[right_size];
      for (int j = 0; j < right_size; ++j) {
        right[j] = right_line(first_right + j);
        out[j] = out_row(first_right + j);
      }
      const auto block = [&]<int left_size>(int first_left) {
        const V* left[left_size];
        for (int i = 0; i < left_size; ++i) {
          left[i] = left_line(first_left + i);
        }
        cross<left_size, right_size>(left, right, out, first_left, vectors, prefetcher);
      };
      in_blocks<left_block>(lefts, block);
    });
  }

  /// out[i] = the sum of the lanes of sums[i], in whole vectors. Folding pairs of vectors reduces them all at once.
  template <int count>
  static CUMIX_LANE void lane_totals(const V* sums, Real* out) {
    if constexpr (count > lanes) {
      lane_totals<lanes>(sums, out);
      lane_totals<count - lanes>(sums + lanes, out + lanes);
    } else {
      Native part[count];
      each<1, count>([&](int /*only*/, int i) { part[i] = std::bit_cast<Native>(sums[i].part[0]); });
      fold_all<count, lanes>(part);
      __builtin_memcpy(out, part, sizeof(Native));
    }
  }

 private:
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from an alias.
  typedef Real Native __attribute__((vector_size(sizeof(V))));
  static constexpr int lanes = V::size;

  template <int most, class Action>
  static CUMIX_LANE void with_size(int size, int first, Action& action) {
    if (size == most) {
      action.template operator()<most>(first);
    } else if constexpr (most > 1) {
      with_size<most - 1>(size, first, action);
    }
  }

  /// The sums of neighbouring lanes: those of a in the lower half, and those of b in the upper.
  template <std::size_t... lane>
  static CUMIX_LANE Native fold(Native a, Native b, std::index_sequence<lane...> /*all*/) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, (2 * lane)...) + __builtin_shufflevector(a, b, (2 * lane + 1)...);
#else
    using Index = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
    typedef Index Indices __attribute__((vector_size(sizeof(V))));  // NOLINT(modernize-use-using)
    return __builtin_shuffle(a, b, Indices{(2 * lane)...}) + __builtin_shuffle(a, b, Indices{(2 * lane + 1)...});
#endif
  }

  template <int count, int width>
  static CUMIX_LANE void fold_all(Native* part) {
    if constexpr (width > 1) {
      each<1, (count + 1) / 2>([&](int /*only*/, int i) {
        part[i] = fold(part[2 * i], part[2 * i + 1 < count ? 2 * i + 1 : 2 * i], std::make_index_sequence<lanes>());
      });
      fold_all<(count + 1) / 2, width / 2>(part);
    }
  }
};

}  // namespace cumix::cpu
