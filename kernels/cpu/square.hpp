#pragma once

#include <cstddef>
#include <utility>

#include "kernels/portable.hpp"

namespace cumix::cpu {

/// As many vectors as each has lanes, in registers.
template <class V>
struct Square {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from an alias.
  typedef typename V::Real Native __attribute__((vector_size(sizeof(V))));
  static constexpr int lanes = V::size;

  /// The lanes of a and b in turn, from lane `from` on.
  template <int from, std::size_t... lane>
  static CUMIX_LANE Native interleave(Native a, Native b, std::index_sequence<lane...> /*all*/) {
    return Native{(lane % 2 == 0 ? a : b)[from + lane / 2]...};
  }

  /// Each round turns the bits of a cell's place by one, so log2(lanes) of them swap its row and column.
  template <int width = lanes>
  static CUMIX_LANE void transpose(Native* square) {
    if constexpr (width > 1) {
      Native turned[lanes];
#pragma GCC unroll 8
      for (int i = 0; i < lanes / 2; ++i) {
        turned[2 * i] = interleave<0>(square[i], square[i + lanes / 2], std::make_index_sequence<lanes>());
        turned[2 * i + 1] = interleave<lanes / 2>(square[i], square[i + lanes / 2], std::make_index_sequence<lanes>());
      }
      transpose<width / 2>(turned);
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) {
        square[i] = turned[i];
      }
    }
  }
};

}  // namespace cumix::cpu
