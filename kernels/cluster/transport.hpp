#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cumix {

/// What cumix needs of MPI. Every rank makes the same calls, in the same order.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual void sum(std::span<double> values) = 0;
  virtual void least(std::span<std::int64_t> values) = 0;
  /// What each rank gave.
  virtual std::vector<std::string> gather(std::string_view own) = 0;
  /// What each rank had for this one.
  virtual std::vector<std::string> exchange(const std::vector<std::string>& for_each) = 0;
  /// Prints the message, and ends every rank's process. One rank may call it alone.
  virtual void abort(const std::string& message) = 0;

  const void* communicator = nullptr;  ///< The address of its MPI_Comm.
  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< Among those of its node.
  int local_size = 1;
};

/// The function `cumix_open_mpi` of the MPI module. Takes the address of an MPI_Comm; or null to start MPI, take all
/// its ranks, and end it with the transport. Throws std::runtime_error.
using OpenTransport = Transport*(const void* communicator);

}  // namespace cumix
