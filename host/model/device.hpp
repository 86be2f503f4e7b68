#pragma once

#include <memory>
#include <optional>

#include "cumix/options.hpp"
#include "host/model/watch.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/rows/scratch.hpp"

namespace cumix {

/// Resources, parsed and checked.
struct Hardware {
  /// Throws InputError for a value that is out of range, or a GPU that is not there.
  explicit Hardware(const Resources& resources, Watch* watch = nullptr);

  /// What reads data in the memory of that GPU. Throws InputError if it is not there, or another device was asked for.
  [[nodiscard]] std::shared_ptr<const cuda::DeviceSweeper> sweeper_for(int device) const;

  std::string name;  ///< As it was given.
  bool automatic = false;
  std::optional<int> gpu;  ///< One that was asked for.
  int threads = 1;
  Precision precision = Precision::float64;
  void* stream = nullptr;
  std::shared_ptr<Allocator> allocator;
  TextFormat text_format;
  Watch* watch = nullptr;
  Ranks* ranks = &Ranks::alone();
  std::shared_ptr<const MemoryLimit> memory_limit;  ///< Null for the machine's.
  std::size_t memory_bytes = 0;                     ///< That limit, or 0.
};

/// The transport of an Options::communicator, or with null of all the ranks that a launcher started.
std::shared_ptr<Transport> open_transport(const void* communicator);

/// Whether a GPU would finish so many passes sooner than the CPU, counting its start and the copy of the rows. It goes
/// by sizes alone, so that the same command always takes the same device.
bool gpu_is_faster(const RowRecipe& recipe, const Layout& layout, double passes, int threads);

/// An engine for about so many passes, on the device that has the source, was asked for, or suits them.
std::unique_ptr<Engine> make_engine(const Hardware& hardware, const RowSource& source, const RowRecipe& recipe,
                                    const Layout& layout, double passes);

}  // namespace cumix
