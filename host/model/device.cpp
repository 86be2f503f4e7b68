#include "host/model/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "cumix/error.hpp"
#include "host/model/recipe.hpp"
#include "kernels/cpu/engine.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

constexpr int most_threads = 4096;

bool is_usable(const cuda::Inventory& inventory, int index) {
  return std::ranges::contains(inventory.devices, index, &cuda::Device::index);
}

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
  if (numbered && !is_usable(inventory, index)) {
    throw InputError(fmt::format("--device {}: there is no such GPU; cumix devices lists them", name));
  }
  return numbered                                  ? index
         : is_usable(inventory, inventory.current) ? inventory.current
                                                   : inventory.devices.front().index;
}

/// The first GPU with room for the rows and for sorting them, starting with the current one. A stream is of that one.
std::optional<int> roomy_gpu(const RowRecipe& recipe, const Hardware& hardware) {
  const double row_bytes = recipe.slots() * (hardware.precision == Precision::float32 ? 4 : 8) + 40;
  cuda::Inventory inventory = cuda::inventory();
  const auto is_current = [&](const cuda::Device& device) { return device.index == inventory.current; };
  std::ranges::stable_partition(inventory.devices, is_current);
  for (const cuda::Device& device : inventory.devices) {
    if ((hardware.stream == nullptr || is_current(device)) && cuda::has_cublas() &&
        static_cast<double>(recipe.rows) * row_bytes + 1e9 < static_cast<double>(cuda::free_memory(device.index))) {
      return device.index;
    }
  }
  return std::nullopt;
}

}  // namespace

Hardware::Hardware(const Resources& resources, Watch* watch)
    : name(resources.device),
      automatic(resources.device == "auto"),
      threads(resources.threads == 0 ? available_threads() : resources.threads),
      precision(resources.precision == "single" ? Precision::float32 : Precision::float64),
      stream(resources.stream),
      allocator(resources.allocator),
      watch(watch) {
  if (resources.threads < 0 || resources.threads > most_threads) {
    throw InputError(
        fmt::format("--threads is {}, but must be from 1 to {}, or 0 for all cores", threads, most_threads));
  }
  if (resources.precision != "auto" && resources.precision != "single" && resources.precision != "double") {
    throw InputError(fmt::format("unknown precision '{}'; use double or single", resources.precision));
  }
  if (!automatic && resources.device != "cpu") {
    gpu = requested_gpu(resources.device);
  }
}

std::shared_ptr<const cuda::DeviceSweeper> Hardware::sweeper_for(int device) const {
  if (const cuda::Inventory inventory = cuda::inventory(); !is_usable(inventory, device)) {
    throw InputError(fmt::format("the data is on cuda:{}, but {}", device,
                                 inventory.devices.empty() ? inventory.why_none : "cumix has no such GPU"));
  }
  if (!automatic && name != "cuda" && gpu != device) {
    throw InputError(fmt::format("the data is on cuda:{}, but the device is {}; move it there first", device, name));
  }
  return cuda::make_sweeper({device, stream, allocator});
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
  if (source.device() != nullptr) {
    return cuda::make_engine(source, recipe, hardware.precision, {});
  }
  const std::optional<int> gpu = hardware.automatic && gpu_is_faster(recipe, layout, passes, hardware.threads)
                                     ? roomy_gpu(recipe, hardware)
                                     : hardware.gpu;
  return gpu ? cuda::make_engine(source, recipe, hardware.precision, {*gpu, hardware.stream, hardware.allocator})
             : cpu::make_engine(source, recipe, {hardware.precision, hardware.threads});
}

}  // namespace cumix
