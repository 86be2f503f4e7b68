#pragma once

#include <memory>
#include <optional>

#include "cumix/options.hpp"
#include "kernels/engine.hpp"

namespace cumix {

/// Resources, parsed and checked.
struct Hardware {
  /// Throws InputError for a value that is out of range, or a GPU that is not there.
  explicit Hardware(const Resources& resources);

  bool automatic = false;
  std::optional<int> gpu;  ///< One that was asked for.
  int threads = 1;
  Precision precision = Precision::float64;
};

/// Whether a GPU would finish so many passes sooner than the CPU, counting its start and the copy of the rows. It goes
/// by sizes alone, so that the same command always takes the same device.
bool gpu_is_faster(const RowRecipe& recipe, const Layout& layout, double passes, int threads);

/// An engine for about so many passes, on the device that was asked for or suits them.
std::unique_ptr<Engine> make_engine(const Hardware& hardware, const RowSource& source, const RowRecipe& recipe,
                                    const Layout& layout, double passes);

}  // namespace cumix
