#include "kernels/cluster/ranks.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/training/request.hpp"

#if __has_include(<nccl.h>)

#include <dlfcn.h>
#include <nccl.h>

#include "cumix/error.hpp"
#include "kernels/cuda/context.hpp"

namespace cumix::cuda {
namespace {

#define CUMIX_FIND(function) \
  reinterpret_cast<decltype(&(function))>(library != nullptr ? dlsym(library, #function) : nullptr)

/// The library stays open for good.
struct Functions {
  void* library = open();
  decltype(&ncclGetUniqueId) make_id = CUMIX_FIND(ncclGetUniqueId);
  decltype(&ncclCommInitRank) join = CUMIX_FIND(ncclCommInitRank);
  decltype(&ncclCommDestroy) leave = CUMIX_FIND(ncclCommDestroy);
  decltype(&ncclAllReduce) all_reduce = CUMIX_FIND(ncclAllReduce);
  decltype(&ncclGetErrorString) describe = CUMIX_FIND(ncclGetErrorString);

  static void* open() {
    void* const found = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
    return found != nullptr ? found : dlopen(CUMIX_CUDA_LIBRARY_DIR "/libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  }
};

const Functions& nccl() {
  static const Functions functions;
  return functions;
}

class NcclSummer final : public DeviceSummer {
 public:
  explicit NcclSummer(ncclComm_t communicator) : communicator_(communicator) {}
  NcclSummer(const NcclSummer&) = delete;
  NcclSummer& operator=(const NcclSummer&) = delete;
  ~NcclSummer() override { nccl().leave(communicator_); }

  void queue(double* sums, std::size_t count, void* stream) override {
    const ncclResult_t status =
        nccl().all_reduce(sums, sums, count, ncclDouble, ncclSum, communicator_, static_cast<cudaStream_t>(stream));
    if (status != ncclSuccess) {
      throw DeviceError(std::string("NCCL failed while adding up gradients: ") + nccl().describe(status));
    }
  }

 private:
  ncclComm_t communicator_;
};

}  // namespace

std::shared_ptr<DeviceSummer> make_summer(Ranks& ranks, int device) {
  const CurrentDevice current(device);
  std::vector<ncclUniqueId> id(ranks.rank() == 0 ? 1 : 0);
  if (!ranks.all(nccl().library != nullptr && (id.empty() || nccl().make_id(id.data()) == ncclSuccess))) {
    return nullptr;
  }
  id = ranks.concatenate(std::move(id));
  ncclComm_t communicator = nullptr;
  const bool joined = nccl().join(&communicator, ranks.size(), id[0], ranks.rank()) == ncclSuccess;
  const std::shared_ptr<DeviceSummer> summer = joined ? std::make_shared<NcclSummer>(communicator) : nullptr;
  return ranks.all(joined) ? summer : nullptr;
}

}  // namespace cumix::cuda

#else

std::shared_ptr<cumix::DeviceSummer> cumix::cuda::make_summer(Ranks& /*ranks*/, int /*device*/) { return nullptr; }

#endif
