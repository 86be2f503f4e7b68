#include "kernels/cpu/batch.hpp"

#include <utility>

#include "kernels/cpu/products.hpp"
#include "kernels/cpu/square.hpp"
#include "kernels/cpu/target.hpp"

namespace cumix::cpu {
namespace {

void shuffle_units(const Shuffle& shared_shuffle, Row first, Row count, Row* units) {
  const Shuffle shuffle = shared_shuffle;
#pragma omp simd simdlen(64)
  for (Row i = 0; i < count; ++i) {
    units[i] = shuffle.permute(first + i);
  }
  for (Row i = 0; i < count; ++i) {
    units[i] = shuffle.settle(units[i]);
  }
}

/// Reads a vector of slots from each of a vector of rows, and transposes that square in registers.
template <class Real>
class Gatherer {
 public:
  static void run(const GatherJob& shared_job) {
    const GatherJob job = shared_job;
    const Row row_bytes = job.slots * Row{sizeof(Real)};
    for (Row first = 0; first < job.count; first += lanes) {
      const std::byte* rows[lanes];
      for (int i = 0; i < lanes; ++i) {
        rows[i] = job.by_row + job.list[first + i] * row_bytes;
        prefetch(job.by_row + job.list[first + i + rows_ahead] * row_bytes, row_bytes);
      }
      auto* const out = reinterpret_cast<Native*>(job.tiles + first / rows_per_tile * job.slots * line_bytes) +
                        first % rows_per_tile / lanes;
      for (int slot = 0; slot < job.slots; slot += lanes) {
        copy_square(rows, slot, job.slots - slot, out + slot * line);
      }
    }
  }

 private:
  using Native = typename Square<TargetLane<Real>>::Native;
  static constexpr int lanes = TargetLane<Real>::size;
  static constexpr std::ptrdiff_t line = line_bytes / sizeof(Native);
  static constexpr int rows_per_tile = line_bytes / sizeof(Real);
  static constexpr int rows_ahead = 32;
  static_assert(rows_ahead + lanes <= gather_margin && sizeof(Native) <= gather_margin);

  static CUMIX_LANE void prefetch(const std::byte* row, Row bytes) {
    for (Row at = 0; at < bytes - Row{sizeof(Real)}; at += 64) {
      __builtin_prefetch(row + at, 0, 2);
    }
    __builtin_prefetch(row + bytes - 1, 0, 2);
  }

  static CUMIX_LANE void copy_square(const std::byte* const* rows, int slot, int slots_left, Native* out) {
    if (4 * slots_left < lanes) {
      for (int j = 0; j < slots_left; ++j) {
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i) {
          reinterpret_cast<Real*>(out + j * line)[i] = reinterpret_cast<const Real*>(rows[i])[slot + j];
        }
      }
      return;
    }
    Native square[lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) {
      __builtin_memcpy(&square[i], rows[i] + slot * sizeof(Real), sizeof(Native));
    }
    Square<TargetLane<Real>>::transpose(square);
#pragma GCC unroll 16
    for (int j = 0; j < lanes; ++j) {
      if (j < slots_left) {
        out[j * line] = square[j];
      }
    }
  }
};

using V = TargetLane<double>;

double squared_length(const StepArrays& arrays) {
  V sums[2] = {V(0), V(0)};
  for (int first = 0; first < arrays.stride; first += 2 * V::size) {
    const auto* const gradient = reinterpret_cast<const V*>(arrays.gradient + first);
    sums[0] = multiply_add(gradient[0], gradient[0], sums[0]);
    sums[1] = multiply_add(gradient[1], gradient[1], sums[1]);
  }
  double total = 0;
  const V* const line = sums;
  Products<V>::totals<1, 2>(&line, 2, &total);
  return total;
}

[[gnu::flatten]] void take_step(const StepArrays& shared_arrays, const Optimiser& shared_optimiser, double loss_factor,
                                double log_likelihood, double other_squares, Ledger& shared_ledger) {
  // Copies, which a store to the state cannot change, stay in registers.
  const StepArrays arrays = shared_arrays;
  const Optimiser optimiser = shared_optimiser;
  shared_ledger.judge(optimiser, loss_factor, log_likelihood, squared_length(arrays) + other_squares);
  const Ledger ledger = shared_ledger;
  if (!ledger.moves) {
    return;
  }
  with_rule(optimiser.rule, [&]<Rule rule>() {
    for (int first = 0; first < arrays.stride; first += V::size) {
      update<rule, V>(arrays, optimiser, ledger, first);
    }
  });
  for (int group = 0; group < arrays.groups; ++group) {
    shrink_group(arrays, ledger, group);
  }
}

template <class Real>
[[gnu::flatten]] double add_pieces(const WeightSlice& slice, int pieces) {
  using Lane = typename TargetLane<Real>::template Resized<64 / sizeof(TargetLane<Real>)>;
  [[maybe_unused]] const FlushToZero flushing;
  Lane* const gradient = static_cast<Lane*>(slice.gradient);
  const std::ptrdiff_t stride = slice.stride / Lane::size;
  const Lane scale(slice.scale);
  Lane squares(0);
  for (std::ptrdiff_t i = slice.first / Lane::size, end = slice.end / Lane::size; i < end; ++i) {
    Lane sum = gradient[stride + i];
    for (int piece = 1; piece < pieces; ++piece) {
      sum = sum + gradient[(1 + piece) * stride + i];
    }
    gradient[i] = sum;
    squares = multiply_add(sum * scale, sum * scale, squares);
  }
  double total = 0;
  for (const auto& part : squares.part) {
    TargetLane<Real> one;
    one.part[0] = part;
    Products<TargetLane<Real>>::template add_lanes<1>(&one, &total);
  }
  return total / slice.scale / slice.scale;
}

template <class Real>
[[gnu::flatten]] void step_weights(const WeightSlice& slice, const Optimiser& shared_optimiser,
                                   const Ledger& shared_ledger) {
  [[maybe_unused]] const FlushToZero flushing;
  const StepArraysOf<Real> arrays{slice.stride, static_cast<Real*>(slice.state), static_cast<Real*>(slice.gradient),
                                  static_cast<const Real*>(slice.penalty)};
  const Optimiser optimiser = shared_optimiser;
  const Ledger ledger = shared_ledger;
  with_rule(optimiser.rule, [&]<Rule rule>() {
    for (int first = slice.first, end = slice.end; first < end; first += TargetLane<Real>::size) {
      update<rule, TargetLane<Real>>(arrays, optimiser, ledger, first);
    }
  });
}

template <class Real>
BatchFunctions functions_for() {
  return {2 * TargetLane<Real>::size, shuffle_units,     Gatherer<Real>::run, take_step,
          add_pieces<Real>,           step_weights<Real>};
}

}  // namespace

template <>
BatchFunctions batch_functions<target_set>(Precision precision) {
  return precision == Precision::float32 ? functions_for<float>() : functions_for<double>();
}

}  // namespace cumix::cpu
