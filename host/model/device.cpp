#include "host/model/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include <thread>
#include "cumix/error.hpp"
#include "host/model/recipe.hpp"
#include "host/table/module.hpp"
#include "kernels/cluster/spread_engine.hpp"
#include "kernels/cpu/engine.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

constexpr int most_threads = 4096;
constexpr std::size_t least_memory_limit = std::size_t{32} << 20;
constexpr std::size_t most_chunk_bytes = std::size_t{256} << 20;

bool is_usable(const cuda::Inventory& inventory, int index) {
  return std::ranges::contains(inventory.devices, index, &cuda::Device::index);
}

/// Each rank of a node has its own, as far as they go round.
int gpu_of_rank(const cuda::Inventory& inventory, const Ranks& ranks) {
  return inventory.devices[ranks.local_rank() % inventory.devices.size()].index;
}

int requested_gpu(const std::string& name, const Hardware& hardware) {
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
  return numbered                                                         ? index
         : hardware.ranks->local_size() > 1 && hardware.stream == nullptr ? gpu_of_rank(inventory, *hardware.ranks)
         : is_usable(inventory, inventory.current)                        ? inventory.current
                                                                          : inventory.devices.front().index;
}

double stored_bytes(const RowRecipe& recipe, Precision precision) {
  return static_cast<double>(recipe.rows) * recipe.slots() * (precision == Precision::float32 ? 4 : 8);
}

/// A fit copies its rows to group them or hold some out, and needs room to sort them and to work in.
bool has_room(int gpu, const RowRecipe& recipe, Precision precision) {
  return 2.2 * stored_bytes(recipe, precision) + 40.0 * static_cast<double>(recipe.rows) <
         static_cast<double>(cuda::free_memory(gpu));
}

/// The first GPU with a gigabyte to spare, starting with the current one. A stream is of that one.
std::optional<int> spare_gpu(const Hardware& hardware) {
  cuda::Inventory inventory = cuda::inventory();
  const bool by_rank = hardware.ranks->local_size() > 1 && hardware.stream == nullptr && !inventory.devices.empty();
  const int own = by_rank ? gpu_of_rank(inventory, *hardware.ranks) : inventory.current;
  std::ranges::stable_partition(inventory.devices, [&](const cuda::Device& device) { return device.index == own; });
  for (const cuda::Device& device : inventory.devices) {
    if ((device.index == own || (hardware.stream == nullptr && !by_rank)) && cuda::has_cublas() &&
        cuda::free_memory(device.index) > std::size_t{1} << 30) {
      return device.index;
    }
  }
  return std::nullopt;
}

/// On this process's own rows. Those that the GPU has no room for are streamed to it.
std::unique_ptr<Engine> make_own_engine(const Hardware& hardware, std::optional<int> gpu, const RowSource& source,
                                        const RowRecipe& recipe) {
  if (source.device() != nullptr) {
    return cuda::make_engine(source, recipe, hardware.precision, {});
  }
  const auto on_host = [&] { return cpu::make_engine(source, recipe, {hardware.precision, hardware.threads}); };
  if (!gpu) {
    return on_host();
  }
  const cuda::Placement placement{*gpu, hardware.stream, hardware.allocator};
  const auto streamed = [&](double bytes) {
    const std::size_t pinnable = hardware.memory_bytes > 0 ? hardware.memory_bytes / 8 : most_chunk_bytes;
    return cuda::make_streamed_engine(on_host(), placement,
                                      std::min({static_cast<std::size_t>(bytes), pinnable, most_chunk_bytes}));
  };
  // What is free says nothing of the caller's own pool.
  if (!hardware.allocator && !has_room(*gpu, recipe, hardware.precision)) {
    return streamed(static_cast<double>(cuda::free_memory(*gpu)) / 8);
  }
  try {
    return cuda::make_engine(source, recipe, hardware.precision, placement);
  } catch (const DeviceError&) {
    return streamed(stored_bytes(recipe, hardware.precision) /
                    4);  // Any other fault than a lack of memory comes again.
  }
}

}  // namespace

Hardware::Hardware(const Resources& resources, Watch* watch)
    : name(resources.device),
      automatic(resources.device == "auto"),
      threads(resources.threads == 0 ? available_threads() : resources.threads),
      precision(resources.precision == "single" ? Precision::float32 : Precision::float64),
      stream(resources.stream),
      allocator(resources.allocator),
      text_format(resources.text_format),
      watch(watch),
      ranks(watch != nullptr ? watch->ranks : &Ranks::alone()) {
  if (resources.threads < 0 || resources.threads > most_threads) {
    throw InputError(
        fmt::format("--threads is {}, but must be from 1 to {}, or 0 for all cores", threads, most_threads));
  }
  if (resources.precision != "auto" && resources.precision != "single" && resources.precision != "double") {
    throw InputError(fmt::format("unknown precision '{}'; use double or single", resources.precision));
  }
  if (!automatic && resources.device != "cpu") {
    gpu = requested_gpu(resources.device, *this);
  }
  if (resources.memory_limit > 0 && resources.memory_limit < least_memory_limit) {
    throw InputError(fmt::format("--memory-limit is {} bytes, but must be at least 32M", resources.memory_limit));
  }
  memory_bytes = resources.memory_limit;
  // The ranks of a node share it.
  if (const int sharers = ranks->local_size(); sharers > 1) {
    memory_bytes = memory_bytes > 0 ? memory_bytes : machine_memory() / sharers;
    threads = resources.threads > 0
                  ? threads
                  : std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / sharers, 1, threads);
  }
  memory_limit = memory_bytes > 0 ? std::make_shared<MemoryLimit>(memory_bytes) : nullptr;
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

std::shared_ptr<Transport> open_transport(const void* communicator) {
  auto* const open =
      reinterpret_cast<OpenTransport*>(find_in_module("mpi", "cumix_open_mpi", "a fit on several ranks needs MPI"));
  try {
    return std::shared_ptr<Transport>(open(communicator));
  } catch (const std::runtime_error& error) {
    throw InputError(error.what());
  }
}

std::unique_ptr<Engine> make_engine(const Hardware& hardware, const RowSource& source, const RowRecipe& recipe,
                                    const Layout& layout, double passes) {
  Ranks& ranks = *hardware.ranks;
  const auto* const spread = dynamic_cast<const RankSweeper*>(source.device());
  const auto* const holder =
      dynamic_cast<const cuda::DeviceSweeper*>(spread != nullptr ? spread->local(source).device() : source.device());
  const bool held = !ranks.all(holder == nullptr);
  std::optional<int> gpu = holder != nullptr ? holder->gpu() : hardware.gpu;
  if (!gpu && hardware.automatic && (held || gpu_is_faster(recipe, layout, passes / ranks.size(), hardware.threads))) {
    gpu = spare_gpu(hardware);
  }
  gpu = ranks.all(gpu.has_value()) || held ? gpu : std::nullopt;
  if (spread == nullptr) {
    return make_own_engine(hardware, gpu, source, recipe);
  }
  Home home{gpu ? fmt::format("cuda:{}", *gpu) : "cpu", hardware.threads,
            [hardware, gpu](const RowSource& rows, const RowRecipe& own) {
              return make_own_engine(hardware, gpu, rows, own);
            }};
  if (gpu) {
    home.make_summer = [&ranks, device = *gpu, kept = std::make_shared<std::shared_ptr<DeviceSummer>>()] {
      return *kept = *kept ? *kept : cuda::make_summer(ranks, device);
    };
    home.is_resident = cuda::is_resident;
  }
  return make_spread_engine(*spread, source, recipe, std::move(home));
}

}  // namespace cumix
