#pragma once

#include <algorithm>
#include <span>

#include "kernels/cpu/store.hpp"
#include "kernels/training/coordinates.hpp"
#include "kernels/training/step.hpp"

namespace cumix::cpu {

/// The arrays of a training step, in the host's memory.
class StepMemory {
 public:
  /// The coordinates must outlive it. `sizes` is Trainer::blank_arrays, perhaps with a stride that leaves out the last
  /// parameters.
  StepMemory(const Coordinates& coordinates, StepArrays sizes)
      : arrays(sizes), numbers_(divide_up<std::size_t>(array_count * sizeof(double) * sizes.stride, line_bytes)) {
    arrays.state = reinterpret_cast<double*>(numbers_.data());
    arrays.gradient = arrays.at(2, Field::value);
    if (!coordinates.penalty.empty()) {
      for (int array = 0; array < 3; ++array) {
        std::copy_n(&coordinates.penalty[array * coordinates.stride], arrays.stride,
                    arrays.gradient + (1 + array) * arrays.stride);
      }
      arrays.penalty = arrays.gradient + arrays.stride;
    }
    arrays.group_starts = coordinates.group_starts.data();
    arrays.members = coordinates.members.data();
    arrays.strengths = coordinates.strengths.data();
  }

  /// Sets the values of copy 0, and zeroes the rest of the state.
  void reset(std::span<const double> values) const {
    std::fill(arrays.state, arrays.gradient + arrays.stride, 0.0);
    std::ranges::copy(values, arrays.at(0, Field::value));
  }

  [[nodiscard]] std::span<std::byte> state() const {
    return std::as_writable_bytes(std::span(arrays.state, arrays.gradient));
  }

  StepArrays arrays;

 private:
  /// The state, the gradient and the penalty.
  static constexpr int array_count = 2 * field_count + 1 + 3;

  LineBuffer numbers_;
};

}  // namespace cumix::cpu
