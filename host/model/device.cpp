#include "host/model/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "cumix/error.hpp"
#include "host/model/recipe.hpp"
#include "kernels/cpu/engine.hpp"
#include "kernels/cuda/backend.hpp"

namespace cumix {
namespace {

constexpr int most_threads = 4096;

int requested_gpu(const std::string& name) {
  int index = -1;
  const char* end = name.data() + name.size();
  const bool numbered =
      name.starts_with("cuda:") && std::from_chars(name.data() + 5, end, index).ptr == end && index >= 0;
  if (name != "cuda" && !numbered) {
    throw InputError(fmt::format("unknown device '{}'; use auto, cpu, cuda or cuda:N", name));
  }
  const cuda::Inventory inventory = cuda::inventory();
  if (inventory.devices.empty()) {
    throw InputError(fmt::format("--device {} needs a GPU, but {}", name, inventory.why_none));
  }
  if (numbered && std::ranges::count(inventory.devices, index, &cuda::Device::index) == 0) {
    throw InputError(fmt::format("--device {}: there is no such GPU; cumix devices lists them", name));
  }
  return numbered ? index : inventory.devices.front().index;
}

/// The first GPU with room for the rows and for sorting them.
std::optional<int> roomy_gpu(const RowRecipe& recipe, Precision precision) {
  const double row_bytes = recipe.slots() * (precision == Precision::float32 ? 4 : 8) + 40;
  for (const cuda::Device& device : cuda::inventory().devices) {
    if (static_cast<double>(recipe.rows) * row_bytes + 1e9 < static_cast<double>(cuda::free_memory(device.index))) {
      return device.index;
    }
  }
  return std::nullopt;
}

}  // namespace

Hardware::Hardware(const Resources& resources)
    : automatic(resources.device == "auto"),
      threads(resources.threads == 0 ? cpu::available_threads() : resources.threads),
      precision(resources.precision == "single" ? Precision::float32 : Precision::float64) {
  if (resources.threads < 0 || resources.threads > most_threads) {
    throw InputError(
        fmt::format("--threads is {}, but must be from 1 to {}, or 0 for all cores", threads, most_threads));
  }
  if (resources.precision != "single" && resources.precision != "double") {
    throw InputError(fmt::format("unknown precision '{}'; use double or single", resources.precision));
  }
  if (!automatic && resources.device != "cpu") {
    gpu = requested_gpu(resources.device);
  }
}

bool gpu_is_faster(const RowRecipe& recipe, const Layout& layout, double passes, int threads) {
  constexpr double coefficients_per_core_second = 8e9;  // A density costs about as much as 20 coefficients.
  constexpr double gpu_start_seconds = 1;               // The context, cuBLAS, and the launches of a search.
  constexpr double copied_cells_per_second = 1e9;
  const auto rows = static_cast<double>(recipe.rows);
  const double row_work = row_coefficients(layout) + 20.0 * static_cast<double>(layout.factors.size());
  return passes * rows * row_work / (coefficients_per_core_second * threads) >
         2 * (gpu_start_seconds + rows * recipe.slots() / copied_cells_per_second);
}

std::unique_ptr<Engine> make_engine(const Hardware& hardware, const RowSource& source, const RowRecipe& recipe,
                                    const Layout& layout, double passes) {
  const std::optional<int> gpu = hardware.automatic && gpu_is_faster(recipe, layout, passes, hardware.threads)
                                     ? roomy_gpu(recipe, hardware.precision)
                                     : hardware.gpu;
  return gpu ? cuda::make_engine(source, recipe, hardware.precision, *gpu)
             : cpu::make_engine(source, recipe, {hardware.precision, hardware.threads});
}

}  // namespace cumix
