// Stands in for libnccl, in a world where every rank has the same sums.

#include <nccl.h>

#include "tests/executor/executor.hpp"

struct ncclComm {  // NOLINT(readability-identifier-naming)
  int ranks = 0;
};

// NOLINTBEGIN(readability-identifier-naming)

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int ranks, ncclUniqueId /*id*/, int /*rank*/) {
  *communicator = new ncclComm{ranks};
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
  delete communicator;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t /*status*/) { return "an error"; }

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t communicator, cudaStream_t stream) {
  if (type != ncclDouble || operation != ncclSum || cumix::executor::device_of(to, count * sizeof(double)) < 0) {
    cumix::executor::violation("an all-reduce is not a sum of doubles within one allocation");
  }
  const cudaError_t status = cumix::executor::queue(stream, [=, ranks = communicator->ranks] {
    for (size_t i = 0; i < count; ++i) {
      static_cast<double*>(to)[i] = ranks * static_cast<const double*>(from)[i];
    }
  });
  return status == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

// NOLINTEND(readability-identifier-naming)
