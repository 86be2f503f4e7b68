#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "kernels/engine.hpp"

// All that the rest of the library knows of CUDA. A build without the toolkit links absent.cpp in its place.

namespace cumix::cuda {

struct Device {
  int index = 0;
  std::string name;
  int major = 0;  ///< Compute capability.
  int minor = 0;
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;
};

struct Inventory {
  std::vector<Device> devices;  ///< Those that this build has code for.
  std::string why_none;         ///< If there is none: no CUDA in the build, no driver, and so on.
};

/// Does not throw on a machine with no driver.
Inventory inventory();

/// The memory that an engine could take on the device now.
std::size_t free_memory(int device);

/// Null in a build without CUDA.
const FamilyLaunchers* builtin_launchers(int builtin_index);

/// Runs the recipe on the device. Throws cumix::Error if CUDA fails or memory runs out.
std::unique_ptr<Engine> make_engine(const RowSource& source, const RowRecipe& recipe, Precision precision, int device);

}  // namespace cumix::cuda
