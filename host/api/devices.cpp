#include <fmt/format.h>

#include "cumix/cumix.hpp"
#include "kernels/cpu/dispatch.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/parallel.hpp"

namespace cumix {

std::vector<DeviceInfo> devices() {
  const int threads = available_threads();
  std::vector<DeviceInfo> found{{"cpu", fmt::format("{} thread{}, {}", threads, threads == 1 ? "" : "s",
                                                    cpu::instruction_set_name(cpu::best_instruction_set()))}};
  const cuda::Inventory inventory = cuda::inventory();
  for (const cuda::Device& device : inventory.devices) {
    found.push_back(
        {fmt::format("cuda:{}", device.index),
         fmt::format("{}, compute capability {}.{}, {} multiprocessors, {:.1f} GiB", device.name, device.major,
                     device.minor, device.multiprocessors, static_cast<double>(device.memory_bytes) / (1 << 30))});
  }
  if (inventory.devices.empty()) {
    found.push_back({"cuda", inventory.why_none, false});
  }
  return found;
}

std::string_view version() { return CUMIX_VERSION; }

}  // namespace cumix
