// The MPI module: a Transport on a copy of a communicator.

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "cumix/export.h"
#include "kernels/cluster/transport.hpp"

namespace cumix {
namespace {

/// Calls action(first, count) on pieces whose lengths fit in MPI's int.
template <class T, class Action>
void in_pieces(T* first, std::size_t count, Action action) {
  constexpr std::size_t most = std::size_t{1} << 27;
  for (std::size_t done = 0; done < count; done += most) {
    action(first + done, static_cast<int>(std::min(most, count - done)));
  }
}

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(const MPI_Comm* given) : owns_mpi_(given == nullptr) {
    int level = 0;
    int started = 0;
    int ended = 0;
    if (given == nullptr) {
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
    }
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (started == 0 || ended != 0 || (given != nullptr && *given == MPI_COMM_NULL)) {
      throw std::runtime_error("the communicator must be a valid one, between MPI_Init and MPI_Finalize");
    }
    MPI_Comm_dup(given != nullptr ? *given : MPI_COMM_WORLD, &all_);
    MPI_Comm_set_errhandler(all_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(all_, &rank);
    MPI_Comm_size(all_, &size);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_size(node, &local_size);
    MPI_Comm_free(&node);
    communicator = static_cast<const void*>(&all_);
  }

  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;

  ~MpiTransport() override {
    MPI_Comm_free(&all_);
    if (owns_mpi_) {
      MPI_Finalize();
    }
  }

  void sum(std::span<double> values) override {
    in_pieces(values.data(), values.size(),
              [&](double* first, int count) { MPI_Allreduce(MPI_IN_PLACE, first, count, MPI_DOUBLE, MPI_SUM, all_); });
  }

  void least(std::span<std::int64_t> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MIN, all_);
  }

  std::vector<std::string> gather(std::string_view own) override { return send_and_receive(std::vector(size, own)); }

  std::vector<std::string> exchange(const std::vector<std::string>& for_each) override {
    return send_and_receive({for_each.begin(), for_each.end()});
  }

  void abort(const std::string& message) override {
    std::fprintf(stderr, "cumix: %s\n", message.c_str());
    MPI_Abort(all_, 1);
  }

 private:
  std::vector<std::string> send_and_receive(const std::vector<std::string_view>& for_each) const {
    std::vector<std::uint64_t> lengths(size);
    std::ranges::transform(for_each, lengths.begin(), &std::string_view::size);
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_UINT64_T, lengths.data(), 1, MPI_UINT64_T, all_);
    std::vector<std::string> received(size);
    std::vector<MPI_Request> requests;
    for (int other = 0; other < size; ++other) {
      received[other].resize(lengths[other]);
      in_pieces(received[other].data(), lengths[other], [&](char* first, int count) {
        MPI_Irecv(first, count, MPI_BYTE, other, 0, all_, &requests.emplace_back());
      });
      in_pieces(for_each[other].data(), for_each[other].size(), [&](const char* first, int count) {
        MPI_Isend(first, count, MPI_BYTE, other, 0, all_, &requests.emplace_back());
      });
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    return received;
  }

  bool owns_mpi_;
  MPI_Comm all_ = MPI_COMM_NULL;
};

}  // namespace
}  // namespace cumix

extern "C" CUMIX_API cumix::Transport* cumix_open_mpi(const void* communicator) {
  return new cumix::MpiTransport(static_cast<const MPI_Comm*>(communicator));
}
