#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/tile.hpp"
#include "kernels/stages/curvature.hpp"

// The sums of curvature: over the rows, weight times left column times right column. They are a matrix product of the
// pairs (left, weight) with the rights, whose pairs are formed in registers and never stored.

namespace cumix::cuda {

struct CrossLeft {
  int slot = 0;
  int rights = 0;  ///< It meets so many, from the first on.
  int first_product = 0;
};

/// What a block sums: some lefts, with every weight, times some rights.
struct CrossPatch {
  int first_left = 0;
  int lefts = 0;
  int first_right = 0;
  int rights = 0;
};

struct CrossLists {
  /// The products must be a rectangle or a lower triangle, row by row.
  CrossLists(std::span<const ProductStage> products, int weights);

  std::vector<CrossLeft> lefts;
  std::vector<int> rights;
  std::vector<CrossPatch> patches;
};

/// All pointers are to device memory.
struct CrossJob {
  const CrossLeft* lefts = nullptr;
  const int* rights = nullptr;
  const CrossPatch* patches = nullptr;
  int patch_count = 0;
  int products = 0;
  int first_weight = 0;
  int weights = 0;
  int block_rows = 0;        ///< Whole slices.
  void* partials = nullptr;  ///< By run of `block_rows` rows, then weight, then set, then product.
};

void sum_crosses(const Tile& tile, const CrossJob& job);

}  // namespace cumix::cuda
