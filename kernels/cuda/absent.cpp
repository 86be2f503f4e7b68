#include "cumix/error.hpp"
#include "kernels/cuda/backend.hpp"

namespace cumix::cuda {

Inventory inventory() {
  return {{}, "this build of cumix has no CUDA engine; rebuild with the CUDA Toolkit installed"};
}

std::size_t free_memory(int /*device*/) { return 0; }

const FamilyLaunchers* builtin_launchers(int /*builtin_index*/) { return nullptr; }

std::unique_ptr<Engine> make_engine(const RowSource& /*source*/, const RowRecipe& /*recipe*/, Precision /*precision*/,
                                    int /*device*/) {
  throw Error(inventory().why_none);
}

}  // namespace cumix::cuda
