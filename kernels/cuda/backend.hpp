#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "kernels/cuda/placement.hpp"
#include "kernels/engine.hpp"
#include "kernels/rows/sweeper.hpp"

// All that the rest of the library knows of CUDA. A build without the toolkit links absent.cpp in its place.

namespace cumix {

class DeviceSummer;
class Ranks;

}  // namespace cumix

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
  int current = 0;              ///< The calling thread's device.
};

/// Does not throw on a machine with no driver.
Inventory inventory();

/// The memory that an engine could take on the device now.
std::size_t free_memory(int device);

/// Null in a build without CUDA.
const FamilyLaunchers* builtin_launchers(int builtin_index);

/// Whether cuBLAS can be loaded, which it then is.
bool has_cublas();

/// Runs the recipe on the device. A source that is on one already brings its own placement. Throws DeviceError if CUDA
/// fails or memory runs out.
std::unique_ptr<Engine> make_engine(const RowSource& source, const RowRecipe& recipe, Precision precision,
                                    const Placement& placement);

/// An engine whose rows stay in one of the CPU, and cross to the device at every pass, in chunks of about so many
/// bytes.
std::unique_ptr<Engine> make_streamed_engine(std::unique_ptr<Engine> host, const Placement& placement,
                                             std::size_t chunk_bytes);

/// Whether all of the engine's rows are on a GPU.
bool is_resident(const Engine& engine);

/// With NCCL. All ranks call it at once, and all get null if one cannot load NCCL, or if two share a GPU.
std::shared_ptr<DeviceSummer> make_summer(Ranks& ranks, int device);

/// Reads sources whose cells are on a GPU.
class DeviceSweeper : public Sweeper {
 public:
  /// Whether the GPU can read the address. A kernel that reads another ends CUDA for the whole process.
  [[nodiscard]] virtual bool reaches(const void* address) const = 0;

  /// Makes what the caller has written so far visible. With a stream, that is what they queued on it.
  virtual void await_caller() const = 0;

  [[nodiscard]] virtual int gpu() const = 0;
};

std::shared_ptr<const DeviceSweeper> make_sweeper(const Placement& placement);

/// Keeps the memory that comes back for the next request of its size, until it is destroyed. For one GPU.
std::shared_ptr<Allocator> make_recycler();

/// Marks a stage for profilers while it lives, as an NVTX range in the domain "cumix".
class ProfileRange {
 public:
  explicit ProfileRange(const char* name);
  ProfileRange(const ProfileRange&) = delete;
  ProfileRange& operator=(const ProfileRange&) = delete;
  ~ProfileRange();
};

}  // namespace cumix::cuda
