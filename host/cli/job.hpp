#pragma once

#include <memory>

#include "kernels/cluster/transport.hpp"

// What the command does for a launcher or a scheduler. The library itself starts no MPI and handles no signal.

namespace cumix::cli {

/// Starts MPI if a launcher started this process as one of several. Otherwise null.
std::shared_ptr<Transport> join_job();

/// From now on the first SIGTERM or SIGINT is only noted.
void note_signals();
bool was_signalled();

}  // namespace cumix::cli
