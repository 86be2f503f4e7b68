#include "cumix/error.hpp"
#include "kernels/cuda/backend.hpp"

namespace cumix::cuda {

Inventory inventory() {
  return {{}, "this build of cumix has no CUDA engine; rebuild with the CUDA Toolkit installed"};
}

std::size_t free_memory(int /*device*/) { return 0; }

const FamilyLaunchers* builtin_launchers(int /*builtin_index*/) { return nullptr; }

bool has_cublas() { return false; }

std::unique_ptr<Engine> make_engine(const RowSource& /*source*/, const RowRecipe& /*recipe*/, Precision /*precision*/,
                                    const Placement& /*placement*/) {
  throw DeviceError(inventory().why_none);
}

std::unique_ptr<Engine> make_streamed_engine(std::unique_ptr<Engine> /*host*/, const Placement& /*placement*/,
                                             std::size_t /*chunk_bytes*/) {
  throw DeviceError(inventory().why_none);
}

bool is_resident(const Engine& /*engine*/) { return false; }

std::shared_ptr<DeviceSummer> make_summer(Ranks& /*ranks*/, int /*device*/) { return nullptr; }

std::shared_ptr<const DeviceSweeper> make_sweeper(const Placement& /*placement*/) {
  throw DeviceError(inventory().why_none);
}

std::shared_ptr<Allocator> make_recycler() { return nullptr; }

ProfileRange::ProfileRange(const char* /*name*/) {}

ProfileRange::~ProfileRange() {}

}  // namespace cumix::cuda
