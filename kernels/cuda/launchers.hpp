#pragma once

#include <string>

#include "cumix/error.hpp"
#include "kernels/cuda/tile.hpp"
#include "kernels/stages/factor.hpp"

namespace cumix::cuda {

/// Responses to turn into a family's data. All pointers are to device memory.
struct ObserveJob {
  const double* y = nullptr;
  const double* trials = nullptr;
  Row rows = 0;
  Precision precision = Precision::float64;
  void* data = nullptr;  ///< The first row's first slot.
  Row data_stride = 0;
  cudaStream_t stream = nullptr;
};

/// Factors of one family that all do the same kind of work. They run in order.
struct FactorJob {
  FactorWork work = FactorWork::score;
  const FactorStage* stages = nullptr;  ///< On the device.
  int count = 0;
  double smoothing = 0;
};

/// launchers_of<F> in family_kernels.cuh makes one.
struct FamilyLaunchers {
  void (*observe)(const ObserveJob& job) = nullptr;
  void (*run_factors)(const Tile& tile, const FactorJob& job) = nullptr;
};

inline const FamilyLaunchers& launchers(const Family& family) {
  if (family.cuda == nullptr) {
    throw InputError(std::string("family ") + family.traits.name + " was not compiled for CUDA; use the CPU");
  }
  return *family.cuda;
}

}  // namespace cumix::cuda
