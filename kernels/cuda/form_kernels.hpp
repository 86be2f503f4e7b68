#pragma once

#include "kernels/cuda/tile.hpp"

// The kernels of a FormStep. All pointers are to device memory.

namespace cumix::cuda {

struct FormJob {
  FormShape shape;
  const FormMember* members = nullptr;
  int count = 0;
  const void* constants = nullptr;  ///< By member, then by set.
  int stride = 0;                   ///< Between those.
};

void write_forms(const Tile& tile, const FormJob& job);

/// `partials` gets the sums by slice, then member, then set.
void sum_forms(const Tile& tile, const FormJob& job, int slices, double* partials);

/// Multiplies the members' lines of y - centre by their g.
void weigh_means(const Tile& tile, const FormJob& job);

void add_form_slopes(const Tile& tile, const FormJob& job, int first_line);

}  // namespace cumix::cuda
