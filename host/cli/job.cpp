#include "host/cli/job.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string_view>

#include <utility>
#include "host/model/device.hpp"

namespace cumix::cli {
namespace {

std::atomic<bool> signalled = false;

bool counts_several(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && std::string_view(value) != "1";
}

}  // namespace

std::shared_ptr<Transport> join_job() {
  const bool launched = counts_several("OMPI_COMM_WORLD_SIZE") || counts_several("PMI_SIZE") ||
                        (std::getenv("PMIX_RANK") != nullptr && counts_several("SLURM_STEP_NUM_TASKS"));
  return launched ? open_transport(nullptr) : nullptr;
}

void note_signals() {
  static bool noting = false;
  if (std::exchange(noting, true)) {
    return;
  }
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { signalled = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
}

bool was_signalled() { return signalled; }

}  // namespace cumix::cli
