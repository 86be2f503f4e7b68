#pragma once

namespace cumix::executor {

/// The fault that the mutant of the fused kernel has. CMakeLists.txt makes the mutant from the real source.
struct Mutation {
  int deleted_barrier = -1;  ///< Counted in the order of the source.
  int extra_rows = 0;        ///< By which it overestimates the rows when it fetches the next tile.
};

inline Mutation mutation;

}  // namespace cumix::executor
