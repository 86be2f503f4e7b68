#include <nvtx3/nvToolsExt.h>

#include "kernels/cuda/backend.hpp"

namespace cumix::cuda {
namespace {

nvtxDomainHandle_t domain() {
  static nvtxDomainHandle_t handle = nvtxDomainCreateA("cumix");
  return handle;
}

}  // namespace

ProfileRange::ProfileRange(const char* name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  nvtxDomainRangePushEx(domain(), &attributes);
}

ProfileRange::~ProfileRange() { nvtxDomainRangePop(domain()); }

}  // namespace cumix::cuda
